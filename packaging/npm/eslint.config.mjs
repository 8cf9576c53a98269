import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(js.configs.recommended, typescript.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { project: true } },
  rules: {
    "no-undef": "off", // tsc knows Node's globals
    "@typescript-eslint/no-require-imports": "off", // CommonJS can be loaded from both kinds of module
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    "@typescript-eslint/no-floating-promises": [
      "error",
      { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: ["describe", "suite", "test"] }] },
    ],
  },
});
