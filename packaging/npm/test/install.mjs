import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { suite, test } from "node:test";
import { firstLine, ownTarballs, patience, Project, tools, tree } from "./project.mjs";

/**
 * The process that the launcher has started must be diewith itself, and end the tree with the launcher.
 *
 * @param {Project} project
 * @param {string} command
 */
async function checkCommand(project, command) {
  const launcher = spawn("sh", ["-c", '"$@" & echo $! >&2; wait', "sh", command, "-q", "--", "sh", "-c", tree], { env: project.env });
  const [started] = await Promise.all([firstLine(launcher.stderr), firstLine(launcher.stdout)]);
  const program = execFileSync("ps", ["-o", "comm=", "-p", started], { encoding: "utf8" });
  const words = execFileSync("ps", ["-ww", "-o", "args=", "-p", started], { encoding: "utf8" });
  launcher.kill("SIGKILL");
  await once(launcher, "close");
  assert.equal(path.basename(program.trim()), "diewith");
  assert.match(words, new RegExp(`^/.*/@diewith/${process.platform}-${process.arch}/bin/diewith -q -- sh`));
}

suite("installing", { concurrency: 2 }, () => {
  for (const manager of ["npm", "pnpm"]) {
    test(`${manager} installs this system's binary alone, and a command that becomes it`, patience, async () => {
      const project = new Project();
      await project.run(manager, "add", "--ignore-scripts", "diewith");
      await checkCommand(project, path.join(project.dir, "node_modules/.bin/diewith"));
      const binary = project.load().binaryPath();
      assert.equal(await project.run("find", project.dir, "-type", "f", "-path", "*/@diewith/*/bin/diewith"), binary);
      assert.match(await project.run(binary, "--version"), /^diewith v?\d/);
    });

    test(`${manager} installs the command globally`, patience, async () => {
      const project = new Project();
      await project.run(manager, "add", "--global", "--ignore-scripts", "diewith", ...(manager === "npm" ? ["--prefix", project.env.PNPM_HOME] : []));
      await checkCommand(project, await project.run("sh", "-c", "command -v diewith"));
    });

    test(`${manager} installs the tarballs with no registry`, patience, async () => {
      const project = new Project();
      // For a tarball, pnpm 12 insists on finding even the optional dependencies.
      project.write("pnpm-workspace.yaml", 'ignoredOptionalDependencies: ["@diewith/*"]');
      await project.run(manager, "add", "--offline", ...ownTarballs);
      await checkCommand(project, path.join(project.dir, "node_modules/.bin/diewith"));
      assert.ok(project.load().isSupported());
    });

    test(`where there is no binary, ${manager} installs a package that says so`, patience, async () => {
      const project = new Project();
      await project.run(manager, "add", "--os=win32", "diewith");
      const diewith = project.load();
      const refusal = { code: "ERR_DIEWITH_UNSUPPORTED", message: /cannot protect a command here/ };
      assert.equal(diewith.isSupported(), false);
      assert.throws(() => diewith.binaryPath(), refusal);
      assert.throws(() => diewith.spawn("true"), refusal);
      assert.throws(() => diewith.mcpServer("true"), refusal);
      await assert.rejects(project.run("node_modules/.bin/diewith", "true"), { code: 125, stderr: refusal.message });
    });
  }

  test("npm installs the tarballs globally with no registry", patience, async () => {
    const project = new Project();
    await project.run("npm", "install", "--global", "--offline", "--prefix", "prefix", ...ownTarballs);
    const command = path.join(project.dir, "prefix/bin/diewith");
    await checkCommand(project, command);
    // What a host starts at each launch is the binary, not the script that finds it.
    project.write("mcp.json", '{"mcpServers": {"a": {"command": "cat"}}}');
    await project.run(command, "mcp", "wrap", "--yes", "mcp.json");
    assert.match(await project.run("cat", "mcp.json"), /prefix\/lib\/node_modules\/@diewith\/[^/]+\/bin\/diewith"/);
  });

  test("the command passes on its arguments, descriptors and variables, whatever PATH is", patience, async () => {
    const project = new Project();
    await project.run("npm", "install", "diewith");
    const command = path.join(project.dir, "node_modules/.bin/diewith");
    const script = 'printf "[%s]" "$@" "$PATH" "$dir" "$os" "$diewith_binary" >&3; exit 7';
    const env = { ...project.env, PATH: "/nowhere", dir: "d", os: "o" };
    const run = spawnSync(command, ["--", "/bin/sh", "-c", script, "sh", "a b", "", "*"], { env, stdio: ["ignore", 1, 2, "pipe"] });
    assert.equal(String(run.output[3]), "[a b][][*][/nowhere][d][o][]");
    assert.equal(run.status, 7);
  });

  test("both kinds of module can import it, with its types", patience, async () => {
    const project = new Project();
    await project.run("npm", "install", "diewith");
    const host = `
      import { binaryPath, isSupported, mcpServer, spawn } from "diewith";
      const child = spawn("true", [], { grace: 100, stdio: ["ignore", "pipe", "inherit"] });
      child.stdout.resume();
      child.on("limit", (limit) => limit.held.toFixed()).on("exit", (code, signal) => signal?.toLowerCase());
      void child.result.then((result) => console.log(result?.reason, isSupported(), mcpServer("x").command === binaryPath()));
      // @ts-expect-error
      () => spawn("true", [], { grace: "3s" });`;
    project.write("esm.mts", host);
    project.write("commonjs.cts", host);
    fs.symlinkSync(path.join(tools, "@types"), path.join(project.dir, "node_modules/@types"));
    await project.run("tsc", "--strict", "--skipLibCheck", "--module", "node20", "--lib", "es2022", "esm.mts", "commonjs.cts");
    assert.equal(await project.run("node", "esm.mjs"), "command true true");
    assert.equal(await project.run("node", "commonjs.cjs"), "command true true");
  });

  for (const runner of [["npx", "--yes"], ["pnpm", "dlx"]]) {
    test(`${runner.join(" ")} runs it, but mcp wrap writes no path in that cache`, patience, async () => {
      const project = new Project();
      const config = '{"mcpServers": {"a": {"command": "cat"}}}';
      project.write("mcp.json", config);
      assert.equal(await project.run("env", ...runner, "diewith", "--", "echo", "ran"), "ran");
      await assert.rejects(project.run("env", ...runner, "diewith", "mcp", "wrap", "--yes", "mcp.json"), { stderr: /npm install/ });
      assert.equal(fs.readFileSync(path.join(project.dir, "mcp.json"), "utf8"), config);
    });
  }
});
