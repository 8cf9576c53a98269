"use strict";

// Makes a ChildProcess, whose process is diewith, stand for the command.

const childProcess = require("node:child_process");
const { constants } = require("node:os");
const { getSystemErrorName } = require("node:util");
const { awaitStart, onLine, send } = require("./libchannel.js");

/** @import { ChildProcess, SpawnOptions } from "node:child_process" */
/** @import { EventEmitter } from "node:events" */
/** @import { Result, Run } from "./index.js" */
/** @import { Channel, Done, Failure } from "./libchannel.js" */

/** @typedef {{ spawnfile: string, spawnargs: string[] }} Command */

/** diewith's exit statuses for a command that is not executable, or not found. */
const execFailures = [126, 127];

/** The errors that child_process.spawn emits. It throws any other. */
const emittedErrors = ["EACCES", "EAGAIN", "EMFILE", "ENFILE", "ENOENT"];

/**
 * @param {ChildProcess} child diewith, whose last stream is the channel.
 * @param {Command} command
 * @param {SpawnOptions["stdio"]} stdio The caller's own.
 * @returns {Run & ChildProcess}
 */
function follow(child, command, stdio) {
  // With too many open files, Node makes no streams.
  const channel = /** @type {Channel | undefined} */ ("stdio" in child ? child.stdio.pop() : undefined);
  if (child.pid === undefined || !channel) return unstarted(child, command); // as for a missing cwd
  const first = awaitStart(channel);
  if (first?.event === "start") return Object.assign(started(child, channel, first.pid), command);

  // diewith is about to exit. The caller gets another object, which never had a process.
  for (const stream of [channel, ...child.stdio]) stream?.destroy();
  child.on("error", () => undefined);
  return unstarted(failingWith(errorFor(first, command), stdio), command);
}

/**
 * @param {ChildProcess} child
 * @param {Channel} channel
 * @param {number} commandPid
 * @returns {Run & ChildProcess}
 */
function started(child, channel, commandPid) {
  const native = { kill: child.kill.bind(child), ref: child.ref.bind(child), unref: child.unref.bind(child) };
  const result = readResult(child, channel);
  return Object.assign(child, {
    commandPid,
    result,
    stop() {
      send(channel, "stop");
      return result;
    },
    // Node's own timeout and abort call this too.
    kill(/** @type {NodeJS.Signals | number} */ signal = "SIGTERM") {
      const number = signalNumber(signal);
      if (number === undefined || child.exitCode !== null || child.signalCode !== null) return native.kill(signal);
      send(channel, number === constants.signals.SIGKILL ? "kill" : `signal ${number}`);
      Object.assign(child, { killed: true });
      return true;
    },
    ref() {
      native.ref();
      channel.ref();
    },
    unref() {
      native.unref();
      channel.unref();
    },
  });
}

/**
 * @param {ChildProcess} child
 * @param {Channel} channel
 * @returns {Promise<Result | undefined>}
 */
function readResult(child, channel) {
  /** @type {Done | undefined} */
  let done;
  /** @type {string[]} */
  const messages = [];
  onLine(channel, (line) => {
    if (line.event === "done") done = line;
    else if (line.event === "limit") child.emit("limit", line);
    else if (line.event === "log" && line.message) messages.push(line.message);
  });
  return new Promise((resolve) => {
    channel.on("close", () => {
      resolve(done && { ...done, code: done.code ?? null, signal: signalName(done.signal), messages });
    });
  });
}

/**
 * @param {ChildProcess} child Its spawn has failed, and Node has yet to say so.
 * @param {Command} command
 * @returns {Run & ChildProcess}
 */
function unstarted(child, command) {
  const result = Promise.resolve(undefined);
  // Node 20's own kill would signal PID 0 here, which is our whole process group.
  return Object.assign(child, command, { commandPid: undefined, result, stop: () => result, kill: () => false });
}

/**
 * The error that child_process gives for such a failure, or else diewith's refusal.
 *
 * @param {Failure | undefined} failure
 * @param {Command} command
 * @returns {NodeJS.ErrnoException}
 */
function errorFor(failure, { spawnfile: path, spawnargs }) {
  if (!failure?.errno || !(execFailures.includes(failure.code) || failure.errno === constants.errno.EAGAIN)) {
    const message = failure?.message ?? "it died before it could start the command; check the limits on memory and processes";
    return Object.assign(new Error(`diewith: ${message}`), { code: "ERR_DIEWITH_REFUSED" });
  }
  const errno = -failure.errno;
  const code = getSystemErrorName(errno);
  if (!emittedErrors.includes(code)) throw Object.assign(new Error(`spawn ${code}`), { errno, code, syscall: "spawn" });
  return Object.assign(new Error(`spawn ${path} ${code}`), { errno, code, syscall: `spawn ${path}`, path, spawnargs: spawnargs.slice(1) });
}

/**
 * Has Node fail to start a missing program, so that the streams and events are those
 * of a real failure, and puts our error in the place of its own.
 *
 * @param {NodeJS.ErrnoException} error
 * @param {SpawnOptions["stdio"]} stdio
 * @returns {ChildProcess}
 */
function failingWith(error, stdio) {
  const child = childProcess.spawn("/dev/no-such-program", { stdio, env: {} });
  const emit = /** @type {EventEmitter} */ (child).emit.bind(child);
  child.emit = (/** @type {string} */ event, /** @type {unknown[]} */ ...values) => {
    if (event !== "error") return emit(event, ...values);
    Object.assign(child, { emit, exitCode: error.errno ?? -constants.errno.EINVAL });
    return emit(event, error);
  };
  return child;
}

const signals = Object.entries(constants.signals);

/**
 * @param {unknown} signal
 * @returns {number | undefined} Undefined for 0, and for what Node would refuse.
 */
function signalNumber(signal) {
  const wanted = typeof signal === "string" ? signal.toUpperCase() : signal;
  return signals.find(([name, number]) => name === wanted || number === wanted)?.[1];
}

/**
 * @param {number | undefined} signal
 * @returns {NodeJS.Signals | null}
 */
function signalName(signal) {
  if (signal === undefined) return null;
  const [name] = signals.find(([, number]) => number === signal) ?? [`SIG${signal}`];
  return /** @type {NodeJS.Signals} */ (name);
}

module.exports = { follow };
