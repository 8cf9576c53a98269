// Makes each call with child_process.spawn and with ours, and compares all that a caller can see.
import assert from "node:assert/strict";
import * as childProcess from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { suite, test } from "node:test";
import { pathToFileURL } from "node:url";
import { dir, patience, spawn, write } from "./project.mjs";

/** @typedef {childProcess.ChildProcess} Child */
/** @typedef {(command: unknown, args?: unknown, options?: unknown) => Child} Spawn */
/** @typedef {(spawn: Spawn, note: (value: unknown) => void) => Child} Start */

/**
 * @param {unknown} error
 * @returns {unknown}
 */
function describeError(error) {
  assert.ok(error instanceof Error);
  return [error.name, error.message, Object.entries(error).sort()];
}

/**
 * @param {Child} child
 * @returns {unknown}
 */
function describeChild({ pid, exitCode, signalCode, killed, connected, spawnfile, spawnargs, stdio }) {
  return { pid: typeof pid, exitCode, signalCode, killed, connected, spawnfile, spawnargs, streams: stdio.map(Boolean) };
}

/**
 * Gives the child's state and events in order, its output, and whatever `start` has noted.
 *
 * @param {unknown} spawner
 * @param {Start} start
 * @returns {Promise<unknown>}
 */
async function observe(spawner, start) {
  await new Promise(setImmediate);
  /** @type {unknown[]} */
  const events = [];
  /** @type {Child} */
  let child;
  try {
    child = start(/** @type {Spawn} */ (spawner), (value) => events.push(value));
  } catch (error) {
    return describeError(error);
  }
  events.push(describeChild(child));
  process.nextTick(() => events.push("next tick"));
  for (const event of ["spawn", "message", "exit", "close"]) child.on(event, (/** @type {unknown[]} */ ...values) => events.push([event, values]));
  child.on("error", (error) => events.push(describeError(error)));
  const output = child.stdio.map(() => "");
  for (const [fd, stream] of child.stdio.entries()) {
    stream?.on("data", (data) => (output[fd] = `${output[fd] ?? ""}${String(data)}`));
  }
  await new Promise((resolve) => child.on("close", resolve));
  return { events, output, child: describeChild(child) };
}

/**
 * @param {string} title
 * @param {Record<string, Start | unknown[]>} cases A list holds the arguments of one call.
 */
function compare(title, cases) {
  suite(`spawn gives what child_process.spawn gives ${title}`, { concurrency: 4 }, () => {
    for (const [name, given] of Object.entries(cases)) {
      /** @type {Start} */
      const start = Array.isArray(given) ? (spawner) => spawner(given[0], given[1], given[2]) : given;
      test(name, patience, async () => {
        assert.deepEqual(await observe(spawn, start), await observe(childProcess.spawn, start));
      });
    }
  });
}

const sh = (/** @type {string} */ script, /** @type {object} */ options = {}) => ["sh", ["-c", script], { cwd: dir, ...options }];

compare("for", {
  "an exit code": sh("echo out; echo err >&2; exit 3"),
  ...Object.fromEntries([2, 122, 124, 125, 126, 127, 143, 255].map((code) => [`the exit code ${code}`, sh(`exit ${code}`)])),
  ...Object.fromEntries(
    ["HUP", "INT", "QUIT", "ABRT", "KILL", "USR1", "SEGV", "PIPE", "ALRM", "TERM"].map((name) => [`death by SIG${name}`, sh(`ulimit -c 0; kill -${name} $$`)]),
  ),
  "a job left behind": sh("sleep 1 >/dev/null 2>&1 & echo ok"),
  "much output": sh("seq 100000"),
  "a program named as a subcommand": ["ps", ["-o", "pid=", "-p", "1"]],
  "odd arguments": ["printf", ["[%s]", "", "a b", "--", "$HOME", "é\n"]],
  "arguments that are not strings": ["echo", [1, true, null]],
  "no arguments": ["true"],
  "null for the arguments": ["pwd", null, { cwd: dir }],
  "options in place of arguments": ["pwd", { cwd: pathToFileURL(dir) }],
  "variables": sh("echo $A ${B-unset} $C", { env: { A: "a", B: undefined, C: 3 } }),
  "no variables": ["echo", ["found"], { env: {} }],
  "the signals that are ignored": ["bash", ["-c", "trap -p"]],
  "the limits": sh("ulimit -a; umask"),
  "a session of its own": sh("test $(ps -o pgid= -p $$) = $$", { detached: true }),
  "argv0": sh("echo $0", { argv0: "--other name" }),
  "an empty argv0": sh('echo "[$0]"', { argv0: "" }),
  "argv0 with a shell": ["echo $0", { shell: true, argv0: "other" }],
  "a shell": ["echo $((1 + 2))", ["&&", "exit 4"], { shell: true }],
  "a chosen shell": ["echo ${BASH_VERSION:+bash}", [], { shell: "bash" }],
  "a shell that finds no program": ["no-such-program", { shell: true }],
  "no streams": sh("echo lost; echo >&3", { stdio: "ignore" }),
  "our own streams": sh("true", { stdio: "inherit" }),
  "a short list of streams": sh("cat; echo out", { stdio: ["ignore"] }),
  "a further pipe": sh("echo three >&3; echo >&4", { stdio: ["ignore", "pipe", "ignore", "pipe"] }),
  "a gap among the streams": ["ls", ["/dev/fd/"], { stdio: ["ignore", "pipe", "pipe", "ignore", "ignore", "pipe"] }],
  "input": (spawner) => {
    const child = spawner("cat");
    child.stdin?.end("in");
    return child;
  },
  "another child's output as input": (spawner) => spawner("cat", { stdio: [spawner("echo", ["piped"]).stdout] }),
  "a message": (spawner) => {
    const child = spawner(process.execPath, ["-e", "process.once('message', (m) => process.send(m + 1))"], { stdio: [0, 1, 2, "ipc"] });
    child.send(1);
    return child;
  },
});

write("plain file", "");
write("script", "echo ran", 0o755);
write("orphaned script", "#!/no/such/shell", 0o755);
fs.symlinkSync("loop", path.join(dir, "loop"));

compare("for a start that can fail, with", {
  "a missing program": ["no-such-program", ["a"]],
  "a missing program and argv0": ["no-such-program", ["a"], { argv0: "other" }],
  "a missing program and no streams": ["no-such-program", { stdio: "ignore" }],
  "a missing program and a channel for messages": ["no-such-program", { stdio: [0, 1, 2, "ipc"] }],
  "a missing path": ["/no/such/program"],
  "a missing shell": ["true", { shell: "no-such-shell" }],
  "a missing interpreter": ["./orphaned script", { cwd: dir }],
  "a missing directory": ["true", { cwd: "/no/such/directory" }],
  "a file for a directory": ["true", { cwd: "/etc/passwd" }],
  "a program named as a flag": ["--version"],
  "a program that PATH lacks": ["sh", { env: { PATH: "/nowhere" } }],
  "a file that is not executable": ["./plain file", { cwd: dir }],
  "a directory for a program": ["/"],
  "a path through a file": ["/etc/passwd/a"],
  "a loop of links": ["./loop", { cwd: dir }],
  "a name that is too long": ["x".repeat(5000)],
  "an argument that is too long": ["true", ["x".repeat(4 << 20)]],
  "a script with no #! line": ["./script", { cwd: dir }],
});

compare("for the bad input of", {
  "no command": [],
  "an empty command": [""],
  "a number for a command": [1],
  "a NUL in the command": ["a\0"],
  "a NUL in an argument": ["echo", ["a", "b\0"]],
  "a NUL in a variable": ["true", { env: { A: "\0" } }],
  "a string for arguments": ["echo", "a"],
  "a string for options": ["echo", [], "a"],
  "null for options": ["echo", [], null],
  "a list for options": ["echo", [], []],
  ...Object.fromEntries(
    Object.entries({ argv0: 1, shell: 1, cwd: 1, uid: "root", detached: "yes", stdio: "none", timeout: -1, killSignal: "SIGNONE", signal: {} }).map(
      ([name, value]) => [`the option ${name}`, ["true", { [name]: value }]],
    ),
  ),
});

/**
 * Starts a command that names each signal that it handles, and then waits for stdin's end.
 * With no grace period, a stop would kill it before it could answer.
 *
 * @param {(child: Child, answer: () => Promise<unknown>) => Promise<unknown>} act
 * @returns {Start}
 */
const handling = (act) => (spawner, note) => {
  const source = `
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2"]) process.on(name, () => console.log(name));
    process.stdin.resume();
    console.log("ready")`;
  const child = spawner(process.execPath, ["-e", source], { grace: 0 });
  const { stdin, stdout } = child;
  assert.ok(stdin && stdout);
  const answer = () => once(stdout, "data");
  void answer().then(async () => {
    note(await act(child, answer));
    if (child.signalCode === null) stdin.end();
  });
  return child;
};

/**
 * @param {unknown} signal
 * @returns {Start}
 */
const killedAtOnce = (signal) => (spawner, note) => {
  const child = spawner("sleep", ["100"]);
  try {
    note(child.kill(/** @type {number} */ (signal)));
  } catch (error) {
    note(describeError(error));
  }
  if (!signal || !child.killed) child.kill("SIGKILL");
  child.on("exit", () => {
    note(child.kill());
  });
  return child;
};

compare("for", {
  ...Object.fromEntries(["SIGTERM", "SIGKILL", "SIGINT", "sighup", 9, 15, 0, "SIGNONE", 1000].map((signal) => [`kill(${signal}) at once`, killedAtOnce(signal)])),
  ...Object.fromEntries(
    /** @type {const} */ ([undefined, "SIGINT", "SIGHUP", "SIGUSR2"]).map((signal) => [
      `kill(${signal ?? ""}) that is handled, twice`,
      handling(async (child, answer) => [child.kill(signal), await answer(), child.kill(signal), await answer()]),
    ]),
  ),
  "SIGTERM to the PID that is handled": handling(async (child, answer) => [process.kill(Number(child.pid)), await answer()]),
  "SIGSTOP and SIGCONT": handling(async (child, answer) => [child.kill("SIGSTOP"), child.kill("SIGCONT"), child.kill(), await answer()]),
  "SIGKILL after SIGSTOP": handling((child) => Promise.resolve([child.kill("SIGSTOP"), child.kill("SIGKILL")])),
  "a timeout": ["sleep", ["100"], { timeout: 50 }],
  "a timeout with SIGKILL": ["sleep", ["100"], { timeout: 50, killSignal: "SIGKILL" }],
  "a timeout with a number for a signal": ["sleep", ["100"], { timeout: 50, killSignal: 1 }],
  "a timeout that is not reached": ["true", { timeout: 100_000 }],
  "an abort": (spawner) => spawner("sleep", ["100"], { signal: AbortSignal.timeout(50) }),
  "an abort before the start": ["sleep", ["100"], { signal: AbortSignal.abort("why"), killSignal: "SIGKILL" }],
});
