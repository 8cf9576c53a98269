import assert from "node:assert/strict";
import * as childProcess from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { suite, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { firstLine, patience, Project, tools, tree } from "./project.mjs";

const project = new Project();
await project.run("npm", "install", "diewith");
fs.symlinkSync(path.join(tools, "@modelcontextprotocol"), path.join(project.dir, "node_modules/@modelcontextprotocol"));
const { binaryPath, mcpServer, spawn } = project.load();

/**
 * Gives all that a caller can see of a child, in order.
 *
 * @param {childProcess.ChildProcess} child
 * @returns {Promise<unknown>}
 */
async function observe(child) {
  /** @type {unknown[]} */
  const events = [];
  for (const event of ["spawn", "message", "exit"]) child.on(event, (/** @type {unknown[]} */ ...values) => events.push([event, values]));
  child.on("error", (error) => events.push(["error", error.message, Object.entries(error).sort()]));
  const output = Promise.all([child.stdout, child.stdio[3]].map(async (stream) => stream && "read" in stream && text(stream)));
  const closed = await /** @type {Promise<unknown>} */ (new Promise((resolve) => child.on("close", (...values) => { resolve(values); })));
  const { exitCode, signalCode, spawnfile, spawnargs } = child;
  return { events, closed, output: await output, exitCode, signalCode, spawnfile, spawnargs, streams: child.stdio.length };
}

/**
 * Starts a Node program in the project.
 *
 * @param {string} source
 */
function startHost(source) {
  return childProcess.spawn(process.execPath, ["-e", source], { cwd: project.dir, stdio: ["pipe", "pipe", "inherit"] });
}

suite("spawn gives what child_process.spawn gives for", { concurrency: 4 }, () => {
  project.write("plain file", "");
  /** @type {Record<string, [string, string[], childProcess.SpawnOptions?]>} */
  const cases = {
    "an exit code": ["sh", ["-c", "echo out; exit 3"]],
    "the exit code of a usage error": ["sh", ["-c", "exit 2"]],
    "the exit code of a missing program": ["sh", ["-c", "exit 127"]],
    "the exit code of a signal": ["sh", ["-c", "exit 143"]],
    "death by SIGTERM": ["sh", ["-c", "kill $$"]],
    "death by SIGKILL": ["sh", ["-c", "kill -9 $$"]],
    "death by SIGUSR1": ["sh", ["-c", "kill -USR1 $$"]],
    "a missing program": ["no-such-program", ["a"]],
    "a missing path": ["/no/such/program", []],
    "a program named as a flag": ["--version", []],
    "a program that PATH lacks": ["sh", [], { env: { PATH: "/nowhere" } }],
    "a file that is not executable": ["./plain file", [], { cwd: project.dir }],
    "a missing directory": ["true", [], { cwd: "/no/such/directory" }],
    "a program named as a subcommand": ["ps", ["-o", "pid=", "-p", "1"]],
    "odd arguments": ["printf", ["[%s]", "", "a b", "--", "$HOME", "é\n"]],
    "a directory and variables": ["sh", ["-c", "pwd; echo $A"], { cwd: project.dir, env: { ...project.env, A: "b" } }],
    "a shell": ["echo $((1 + 2))", ["&&", "exit 4"], { shell: true }],
    "a chosen shell": ["echo ${BASH_VERSION:+bash}", [], { shell: "bash" }],
    "no streams": ["sh", ["-c", "echo lost; echo >&3"], { stdio: "ignore" }],
    "a short list of streams": ["sh", ["-c", "cat; echo out"], { stdio: ["ignore"] }],
    "a further pipe": ["sh", ["-c", "echo three >&3; echo >&4"], { stdio: ["ignore", "pipe", "ignore", "pipe"] }],
    "a session of its own": ["echo", ["out"], { detached: true }],
  };
  for (const [name, [command, args, options = {}]] of Object.entries(cases)) {
    test(name, patience, async () => {
      assert.deepEqual(await observe(spawn(command, args, options)), await observe(childProcess.spawn(command, args, options)));
    });
  }
});

suite("spawn", { concurrency: 4 }, () => {
  test("takes options in place of arguments", patience, async () => {
    assert.equal(await text(spawn("pwd", { cwd: project.dir }).stdout), `${project.dir}\n`);
  });

  test("keeps a channel for messages", patience, async () => {
    const child = spawn(process.execPath, ["-e", "process.once('message', (m) => process.send(m + 1))"], { stdio: [0, 1, 2, "ipc"] });
    child.send(1);
    assert.equal((await once(child, "message"))[0], 2);
    await child.result;
  });

  test("gives the command's PID, and what had to be ended", patience, async () => {
    const child = spawn("sh", ["-c", "sleep 100 & echo $$; exit 5"]);
    const output = text(child.stdout);
    await once(child, "spawn");
    assert.equal(child.commandPid, Number(await output));
    const result = await child.result;
    assert.deepEqual([result?.pid, result?.code, result?.signal, result?.reason, result?.ended_count], [child.commandPid, 5, null, "command", 1]);
  });

  test("keeps the output of a command that has ended before we look", patience, async () => {
    const child = spawn("echo", ["kept"]);
    childProcess.execSync(`until ps -o state= -p ${String(child.pid)} | grep -q Z; do sleep 0.01; done`);
    await once(child, "spawn");
    assert.equal(await text(child.stdout), "kept\n");
  });

  for (const signal of /** @type {const} */ (["SIGTERM", "SIGKILL"])) {
    test(`ends the tree at ${signal}, and reports that signal`, patience, async () => {
      const child = spawn("sh", ["-c", tree]);
      await firstLine(child.stdout);
      child.kill(signal);
      assert.deepEqual(await once(child, "close"), [null, signal]);
      assert.equal((await child.result)?.signal, "SIGTERM");
    });
  }

  test("reports a kill that comes before the command has started", patience, async () => {
    const child = spawn("sleep", ["100"]);
    child.kill("SIGKILL");
    assert.deepEqual(await Promise.all([once(child, "spawn"), once(child, "close")]), [[], [null, "SIGKILL"]]);
  });

  test("ends the tree at an abort", patience, async () => {
    const controller = new AbortController();
    const child = spawn("sh", ["-c", tree], { signal: controller.signal });
    await firstLine(child.stdout);
    const closed = assert.rejects(once(child, "close"), { name: "AbortError" });
    controller.abort();
    await closed;
    assert.equal((await child.result)?.reason, "signal");
  });

  test("has no result for a missing program", patience, async () => {
    const child = spawn("no-such-program");
    await assert.rejects(once(child, "spawn"), { code: "ENOENT" });
    assert.deepEqual([child.commandPid, await child.result], [undefined, undefined]);
  });

  test("says why an option is refused, and starts nothing", patience, async () => {
    for (const [options, message] of /** @type {const} */ ([
      [{ grace: -1 }, /--grace.*"-1ms" is not a duration/],
      [{ maxMemory: "lots" }, /--max-memory.*"lots" is not a size/],
      [{ flags: ["--watch-fd", "99"] }, /--watch-fd 99/],
    ])) {
      const child = spawn("touch", ["started"], { ...options, cwd: project.dir, stdio: "ignore" });
      await assert.rejects(once(child, "spawn"), { code: "ERR_DIEWITH_REFUSED", message });
    }
    // @ts-expect-error The types refuse it too.
    assert.throws(() => spawn("true", [], { argv0: "other" }), /argv0/);
    assert.ok(!fs.existsSync(path.join(project.dir, "started")));
  });

  test("stops a run at its timeout", patience, async () => {
    const child = spawn("sleep", ["100"], { timeout: 50, killSignal: "SIGHUP", grace: Infinity });
    assert.deepEqual(await once(child, "close"), [124, null]);
    const result = await child.result;
    assert.deepEqual([result?.reason, result?.signal], ["timeout", "SIGHUP"]);
  });

  test("kills after the grace period, under the given name", patience, async () => {
    const child = spawn("sh", ["-c", "trap '' TERM; echo; exec sleep 100"], { grace: 50, name: "--odd name" });
    await firstLine(child.stdout);
    assert.match(await project.run(binaryPath(), "ps", "--json"), /"--odd name"/);
    assert.match(await project.run("ps", "-ww", "-o", "args=", "-p", String(child.pid)), /--grace 50ms/);
    child.kill();
    assert.equal((await child.result)?.signal, "SIGKILL");
  });

  for (const [reason, options] of /** @type {const} */ ([["max-memory", { maxMemory: "1K" }], ["max-processes", { maxProcesses: 1 }]])) {
    test(`reports a run that passes ${reason}`, patience, async () => {
      const child = spawn("sh", ["-c", "sleep 100 | sleep 100"], options);
      /** @type {string[]} */
      const limits = [];
      child.on("limit", (limit) => limits.push(`${limit.reason} ${limit.target}`));
      assert.deepEqual(await once(child, "close"), [122, null]);
      assert.deepEqual([limits, (await child.result)?.reason], [[`${reason} command`], reason]);
    });
  }
});

suite("a host's tree", { concurrency: 4 }, () => {
  const start = `require("diewith").spawn("sh", ["-c", ${JSON.stringify(tree)}], { stdio: "inherit", flags: ["-q"] })`;

  test("ends when the host is killed", patience, async () => {
    const host = startHost(start);
    await firstLine(host.stdout);
    host.kill("SIGKILL");
    await once(host, "close");
  });

  test("does not keep the host alive after unref", patience, async () => {
    const host = startHost(`${start}.unref(); process.stdin.resume()`);
    await firstLine(host.stdout);
    host.stdin.end();
    assert.deepEqual(await once(host, "close"), [0, null]);
  });

  test("is not left by a host that dies as it starts it", patience, async () => {
    // Stopped, diewith cannot look for its launcher until that has gone. Its streams then give no hint.
    const host = startHost(`
      const { pid } = ${start};
      process.kill(pid, "SIGSTOP");
      require("fs").writeSync(1, "diewith " + pid + "\\n");
      process.kill(process.pid, "SIGKILL")`);
    let output = "";
    host.stdout.on("data", (data) => (output += String(data)));
    const closed = once(host, "close");
    await once(host, "exit");
    process.kill(Number(/diewith (\d+)/.exec(output)?.[1]), "SIGCONT");
    await closed;
  });

  test("outlives the thread that started it", patience, async () => {
    const host = startHost(`
      const worker = 'require("diewith").spawn("cat", { stdio: "inherit" }).on("spawn", () => process.exit())';
      new (require("worker_threads").Worker)(worker, { eval: true }).on("exit", () => console.log("thread gone"));
      setInterval(() => {}, 1e6)`);
    assert.equal(await firstLine(host.stdout), "thread gone");
    host.stdin.write("alive\n");
    assert.equal(await firstLine(host.stdout), "alive");
    host.kill("SIGKILL");
    await once(host, "close");
  });
});

suite("under the MCP SDK", { concurrency: 2 }, () => {
  // Like many real servers, this one has a child, and outlives its stdin.
  project.write(
    "server.mjs",
    `import { spawn } from "node:child_process";
     import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
     import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
     spawn("sleep", ["100"], { detached: true, stdio: ["ignore", "ignore", "inherit"] });
     const server = new McpServer({ name: "leaky", version: "1" });
     server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: process.env.GREETING }] }));
     await server.connect(new StdioServerTransport());`,
  );

  test("a server answers, and its tree ends with the connection", patience, async () => {
    const transport = new StdioClientTransport({
      ...mcpServer(process.execPath, ["server.mjs"], { name: "leaky" }),
      cwd: project.dir,
      env: { ...project.env, GREETING: "hello" },
      stderr: "pipe",
    });
    assert.ok(transport.stderr);
    const treeGone = once(transport.stderr.on("data", () => undefined), "end");
    const client = new Client({ name: "host", version: "1" });
    await client.connect(transport);
    assert.deepEqual((await client.callTool({ name: "greet" })).content, [{ type: "text", text: "hello" }]);
    await client.close();
    await treeGone;
  });

  test("a server's tree ends when its host is killed", patience, async () => {
    const host = startHost(`
      const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
      const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
      const server = require("diewith").mcpServer(process.execPath, ["server.mjs"]);
      const transport = new StdioClientTransport({ ...server, env: process.env, stderr: 1 });
      new Client({ name: "host", version: "1" }).connect(transport).then(() => console.log("connected"))`);
    assert.equal(await firstLine(host.stdout), "connected");
    host.kill("SIGKILL");
    await once(host, "close");
  });
});
