// Projects outside the checkout, which install diewith from a registry that serves the release.
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { promisify } from "node:util";

/** @import { AddressInfo } from "node:net" */
/** @import { Readable } from "node:stream" */

export const tools = path.join(import.meta.dirname, "../node_modules");
const tarballs = path.resolve(process.env.DIST ?? path.join(import.meta.dirname, "../../../dist"), "npm");

// The space shows up whatever is not quoted.
const work = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "diewith npm ")));
process.env.DIEWITH_STATE_DIR = path.join(work, "ledger");

/** @type {Map<string, Buffer | string>} */
const served = new Map();
const registry = createServer((request, response) => {
  const body = served.get(decodeURIComponent(request.url ?? ""));
  response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(body ?? "{}");
});
await once(registry.listen(0, "127.0.0.1").unref(), "listening");
const registryUrl = `http://127.0.0.1:${/** @type {AddressInfo} */ (registry.address()).port}`;
after(() => {
  registry.closeAllConnections();
  fs.rmSync(work, { recursive: true });
});

/** @type {(text: string) => { name: string, version: string }} */
const parseManifest = JSON.parse;
for (const file of fs.readdirSync(tarballs)) {
  const data = fs.readFileSync(path.join(tarballs, file));
  const manifest = parseManifest(execFileSync("tar", ["-xzOf", file, "package/package.json"], { cwd: tarballs, encoding: "utf8" }));
  const { name, version } = manifest;
  const dist = { tarball: `${registryUrl}/${file}`, integrity: `sha512-${createHash("sha512").update(data).digest("base64")}` };
  const time = { modified: "2000-01-01T00:00:00Z", [version]: "2000-01-01T00:00:00Z" }; // pnpm distrusts a new release
  served.set(`/${file}`, data);
  served.set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions: { [version]: { ...manifest, dist } }, time }));
}

/** The tarballs that a user of this system names, before they are published. */
export const ownTarballs = fs
  .readdirSync(tarballs)
  .filter((file) => new RegExp(`^diewith-(${process.platform}-${process.arch}-)?\\d`).test(file))
  .map((file) => path.join(tarballs, file));

/** An empty project, with a home of its own. */
export class Project {
  dir = fs.mkdtempSync(path.join(work, "project-"));
  home = fs.mkdtempSync(path.join(work, "home-"));
  /** @type {Record<string, string> & { PNPM_HOME: string }} */
  env = {
    HOME: this.home,
    PATH: [path.join(this.home, "pnpm"), path.join(this.home, "pnpm/bin"), path.join(tools, ".bin"), process.env.PATH].join(":"),
    PNPM_HOME: path.join(this.home, "pnpm"),
    DIEWITH_STATE_DIR: path.join(work, "ledger"),
    CI: "true",
  };

  constructor() {
    const settings = [`registry=${registryUrl}`, "ignore-scripts=true", "audit=false", "fund=false", "update-notifier=false"];
    fs.writeFileSync(path.join(this.home, ".npmrc"), settings.join("\n"));
    this.write("package.json", "{}");
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  write(name, text) {
    fs.writeFileSync(path.join(this.dir, name), text);
  }

  /**
   * Runs a command that must succeed, and gives its output.
   *
   * @param {string} command
   * @param {string[]} args
   * @returns {Promise<string>}
   */
  async run(command, ...args) {
    return (await promisify(execFile)(command, args, { cwd: this.dir, env: this.env })).stdout.trim();
  }

  /** @returns {typeof import("diewith")} The installed package. */
  load() {
    /** @type {(name: "diewith") => typeof import("diewith")} */
    const load = createRequire(path.join(this.dir, "index.js"));
    return load("diewith");
  }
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
