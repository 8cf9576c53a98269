// A project outside the checkout, with the package's sources and the binary in $BINARY laid out as npm would.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";

/** @import { Readable } from "node:stream" */

/** The project's folder. The space shows up whatever is not quoted. */
export const dir = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "diewith npm ")));
process.on("exit", () => {
  fs.rmSync(dir, { recursive: true });
});
process.env.DIEWITH_STATE_DIR = path.join(dir, "ledger");

assert.ok(process.env.BINARY, "set BINARY to a built diewith, as scripts/check-libraries does");
const modules = path.join(dir, "node_modules");
fs.cpSync(path.join(import.meta.dirname, "../diewith"), path.join(modules, "diewith"), { recursive: true });
fs.cpSync(process.env.BINARY, path.join(modules, `@diewith/${process.platform}-${process.arch}/bin/diewith`), { dereference: true });
fs.symlinkSync(path.join(import.meta.dirname, "../node_modules/@modelcontextprotocol"), path.join(modules, "@modelcontextprotocol"));

/** @type {(name: "diewith") => typeof import("diewith")} */
const load = createRequire(path.join(dir, "index.js"));
export const { binaryPath, mcpServer, spawn } = load("diewith");

/**
 * @param {string} name
 * @param {string} text
 * @param {number} [mode]
 */
export function write(name, text, mode) {
  fs.writeFileSync(path.join(dir, name), text, { mode });
}

/** A tree with an orphan in it. Its stdout ends only when all of it has. */
export const tree = "(sleep 100 &); echo $$; exec sleep 100";

/** Less than the tree would live by itself. */
export const patience = { timeout: 90_000 };

/**
 * Gives the next line, and goes on reading.
 *
 * @param {Readable} stream
 * @returns {Promise<string>}
 */
export async function firstLine(stream) {
  return String(await once(createInterface({ input: stream }), "line"));
}
