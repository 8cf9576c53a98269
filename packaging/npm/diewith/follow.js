"use strict";

const EventEmitter = require("node:events");
const { constants } = require("node:os");
const { createInterface } = require("node:readline");
const { getSystemErrorName } = require("node:util");

/** @import { ChildProcess } from "node:child_process" */
/** @import { Socket } from "node:net" */
/** @import { Limit, Result, Run } from "./index.js" */

/** @typedef {{ event: "error", errno: number, code: number, message: string }} Failure */
/** @typedef {{ event: "done", code?: number, signal?: number } & Omit<Result, "code" | "signal">} Done */
/** @typedef {{ event: "start", pid: number } | Failure | Done | ({ event: "limit" } & Limit)} Line */

/** diewith's exit statuses for a command that is not executable, or not found. */
const execFailures = [126, 127];

/**
 * Makes the child, which is diewith, emit the events that the command would have.
 *
 * @param {ChildProcess} child
 * @param {Socket | undefined} status Our end of --status-fd.
 * @param {string[]} argv The command and its arguments.
 * @param {() => string} whyRefused
 * @returns {Run & ChildProcess}
 */
function follow(child, status, argv, whyRefused) {
  /** @type {Run & ChildProcess} */
  const run = Object.assign(child, { commandPid: undefined, result: Promise.resolve(undefined), spawnfile: argv[0], spawnargs: argv });
  const emit = /** @type {EventEmitter} */ (child).emit.bind(child);
  if (child.pid === undefined || status === undefined) {
    // Node itself has failed, as it does for a missing cwd, and would blame our binary.
    run.emit = (/** @type {string} */ event, /** @type {unknown[]} */ ...values) => {
      const errno = event === "error" && /** @type {NodeJS.ErrnoException} */ (values[0]).errno;
      return errno ? emit(event, spawnError(errno, argv)) : emit(event, ...values);
    };
    return run;
  }

  // These say nothing of the command until the first status line has come.
  const held = new EventEmitter();
  const exited = EventEmitter.once(held, "exit");
  const closed = EventEmitter.once(held, "close");
  run.emit = (/** @type {string} */ event, /** @type {unknown[]} */ ...values) =>
    ["spawn", "exit", "close"].includes(event) ? held.emit(event, ...values) : emit(event, ...values);
  // Outside our promises, what a listener throws is an uncaught exception as usual.
  const tell = (/** @type {string} */ event, /** @type {unknown[]} */ values = []) => {
    queueMicrotask(() => emit(event, ...values));
  };
  for (const method of /** @type {const} */ (["ref", "unref"])) {
    const own = child[method].bind(child);
    run[method] = () => {
      own();
      status[method]();
    };
  }

  const relayEnd = async () => {
    tell("spawn");
    tell("exit", await exited);
    tell("close", await closed);
  };
  const relayFailure = async (/** @type {Failure | undefined} */ failure) => {
    await exited;
    if (!failure && child.signalCode) return relayEnd(); // killed before it could start anything
    const errno = failure && execFailures.includes(failure.code) ? -failure.errno : 0;
    if (errno) Object.assign(child, { exitCode: errno });
    const refusal = () => Object.assign(new Error(failure ? `diewith: ${failure.message}` : whyRefused()), { code: "ERR_DIEWITH_REFUSED" });
    tell("error", [errno ? spawnError(errno, argv) : refusal()]);
    await closed;
    tell("close", [child.exitCode, null]);
  };

  run.result = new Promise((resolve) => {
    /** @type {Failure | undefined} */
    let failure;
    const lines = createInterface({ input: status });
    lines.on("line", (text) => {
      const line = /** @type {(text: string) => Line} */ (JSON.parse)(text);
      if (line.event === "start") {
        run.commandPid = line.pid;
        void relayEnd();
      } else if (line.event === "error") {
        failure = line;
      } else if (line.event === "done") {
        resolve({ ...line, code: line.code ?? null, signal: signalName(line.signal) });
      } else {
        tell(line.event, [line]);
      }
    });
    lines.on("close", () => {
      resolve(undefined);
      if (run.commandPid === undefined) void relayFailure(failure);
    });
  });
  return run;
}

/**
 * The error that child_process gives for a program that cannot be started.
 *
 * @param {number} errno Negative, as Node has them.
 * @param {string[]} argv
 * @returns {NodeJS.ErrnoException}
 */
function spawnError(errno, [path = "", ...spawnargs]) {
  const code = getSystemErrorName(errno);
  return Object.assign(new Error(`spawn ${path} ${code}`), { errno, code, syscall: `spawn ${path}`, path, spawnargs });
}

/**
 * @param {number | undefined} signal
 * @returns {NodeJS.Signals | null}
 */
function signalName(signal) {
  if (signal === undefined) return null;
  const [name] = Object.entries(constants.signals).find(([, number]) => number === signal) ?? [`SIG${signal}`];
  return /** @type {NodeJS.Signals} */ (name);
}

module.exports = { follow };
