import assert from "node:assert/strict";
import * as childProcess from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { suite, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binaryPath, dir, firstLine, mcpServer, patience, spawn, tree, write } from "./project.mjs";

/**
 * Starts a Node program in the project.
 *
 * @param {string} source
 */
function startHost(source) {
  return childProcess.spawn(process.execPath, ["-e", source], { cwd: dir, stdio: ["pipe", "pipe", "inherit"] });
}

const asRoot = !(process.platform === "linux" && process.getuid?.() === 0) && "needs root on Linux";

suite("spawn", { concurrency: 4 }, () => {
  test("gives the command's PID, and what had to be ended", patience, async () => {
    const child = spawn("sh", ["-c", "sleep 100 & echo $$; exit 5"]);
    const output = text(child.stdout);
    const { commandPid } = child;
    assert.equal(commandPid, Number(await output));
    const result = await child.result;
    assert.deepEqual([result?.pid, result?.code, result?.signal, result?.reason, result?.ended_count], [child.commandPid, 5, null, "command", 1]);
    assert.deepEqual(result?.messages.map((message) => message.includes("ended 1 process")), [true]);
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
      assert.equal((await child.result)?.signal, signal);
    });
  }

  test("loses no output or event of commands that start together", patience, async () => {
    const starts = Array.from({ length: 40 }, async () => {
      const child = spawn("echo", ["hi"]);
      await once(child, "spawn");
      return Promise.all([text(child.stdout), once(child, "exit")]);
    });
    assert.deepEqual(await Promise.all(starts), starts.map(() => ["hi\n", [0, null]]));
  });

  test("has ended the whole tree by the exit that follows SIGKILL", patience, async () => {
    const child = spawn("sh", ["-c", "trap '' TERM; sleep 100 & echo $$ $!; wait"], { grace: Infinity });
    const pids = (await firstLine(child.stdout)).split(" ").map(Number);
    child.kill("SIGKILL");
    await once(child, "exit");
    for (const pid of pids) assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
  });

  test("asks first in a stop", patience, async () => {
    const child = spawn("sh", ["-c", "trap 'exit 9' TERM; echo; sleep 100 & wait"]);
    await firstLine(child.stdout);
    const result = await child.stop();
    assert.deepEqual([result?.code, result?.reason, await child.stop()], [9, "signal", result]);
  });

  test("has a result even if something else kills diewith", patience, async () => {
    const child = spawn("sh", ["-c", tree]);
    process.kill(Number(child.pid), "SIGKILL");
    assert.equal((await child.result)?.reason, "front");
  });

  test("runs as a user who cannot reach the package", { ...patience, skip: asRoot }, async () => {
    assert.equal(fs.statSync(dir).mode & 0o777, 0o700);
    const child = spawn("sh", ["-c", "id -u; ls -l /dev/fd/ | grep -c diewith"], { uid: 65534, gid: 65534, cwd: "/" });
    assert.deepEqual(await Promise.all([text(child.stdout), text(child.stderr)]), ["65534\n0\n", ""]);
  });

  test("has no result for a missing program", patience, async () => {
    const child = spawn("no-such-program");
    await assert.rejects(once(child, "spawn"), { code: "ENOENT" });
    assert.deepEqual([child.commandPid, child.kill(), await child.stop()], [undefined, false, undefined]);
  });

  test("says why an option is refused, and starts nothing", patience, async () => {
    for (const [options, message] of /** @type {const} */ ([
      [{ grace: -1 }, /--grace.*"-1ms" is not a duration/],
      [{ maxMemory: "lots" }, /--max-memory.*"lots" is not a size/],
      [{ flags: ["--watch-fd", "99"] }, /--watch-fd 99/],
    ])) {
      const child = spawn("touch", ["started"], { ...options, cwd: dir, stdio: "ignore" });
      await assert.rejects(once(child, "spawn"), { code: "ERR_DIEWITH_REFUSED", message });
    }
    assert.ok(!fs.existsSync(path.join(dir, "started")));
  });

  test("kills after the grace period, under the given name", patience, async () => {
    const child = spawn("sh", ["-c", "trap '' TERM; echo; exec sleep 100"], { grace: 3600, name: "--odd name" });
    await firstLine(child.stdout);
    assert.match(await text(childProcess.spawn(binaryPath(), ["ps", "--json"]).stdout), /"--odd name"/);
    const began = performance.now();
    assert.equal((await child.stop())?.signal, "SIGKILL");
    assert.ok(performance.now() - began >= 3600); // longer than by default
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

  test("reports a missing program even after unref", patience, async () => {
    const host = startHost(`const c = require("diewith").spawn("nope"); c.unref(); c.on("error", (e) => console.log(e.code))`);
    assert.equal(await text(host.stdout), "ENOENT\n");
  });

  test("is not left by a host that dies as it starts it", patience, async () => {
    // Stopped, diewith cannot look for its launcher until that has gone. Its streams then give no hint.
    const host = startHost(`
      const childProcess = require("child_process"), { spawn } = childProcess;
      childProcess.spawn = (...args) => {
        const { pid } = spawn(...args);
        process.kill(pid, "SIGSTOP");
        require("fs").writeSync(1, "diewith " + pid + "\\n");
        process.kill(process.pid, "SIGKILL");
      };
      ${start}`);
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
  write(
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
      cwd: dir,
      env: { DIEWITH_STATE_DIR: path.join(dir, "ledger"), GREETING: "hello" },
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
