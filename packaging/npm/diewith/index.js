"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { follow } = require("./follow.js");

/** @import * as api from "./index.js" */

const platformPackage = `@diewith/${process.platform}-${process.arch}`;

/** @type {(value: unknown) => value is readonly unknown[]} */
const isList = Array.isArray;

/** @returns {string | undefined} */
function findBinary() {
  // An installation from a Git URL builds the second.
  for (const place of [`${platformPackage}/bin/diewith`, "./built/diewith"]) {
    try {
      return require.resolve(place);
    } catch {
      continue;
    }
  }
  return undefined;
}

/** @returns {boolean} */
function isSupported() {
  return findBinary() !== undefined;
}

/** @returns {string} */
function binaryPath() {
  const path = findBinary();
  if (path !== undefined) return path;
  const message =
    `diewith cannot protect a command here: the package ${platformPackage} is not installed. ` +
    "On Linux, macOS or a BSD, install diewith again with its optional dependencies, and keep it out of any bundle. " +
    "Elsewhere, ask isSupported() and start the command without it.";
  throw Object.assign(new Error(message), { code: "ERR_DIEWITH_UNSUPPORTED" });
}

/**
 * @param {api.Options} options
 * @returns {string[]}
 */
function flagsFor({ grace, timeout, name, maxMemory, maxProcesses, flags = [] }) {
  const values = {
    ppid: process.pid, // if we die before diewith has looked, it starts nothing
    grace: grace === undefined ? undefined : grace === Infinity ? "none" : `${grace}ms`,
    timeout: timeout ? `${timeout}ms` : undefined,
    name,
    "max-memory": maxMemory,
    "max-processes": maxProcesses,
  };
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return [...given.flatMap(([flag, value]) => [`--${flag}`, String(value)]), ...flags];
}

/**
 * @param {string} command
 * @param {readonly string[]} [args]
 * @param {api.Options} [options]
 * @returns {{ command: string, args: string[] }}
 */
function mcpServer(command, args = [], options = {}) {
  return { command: binaryPath(), args: ["mcp", "run", "--reraise", ...flagsFor(options), "--", command, ...args] };
}

/**
 * @param {string} command
 * @param {readonly string[] | api.SpawnOptions | null} [args]
 * @param {api.SpawnOptions} [options]
 * @returns {api.Run & childProcess.ChildProcess}
 */
function spawn(command, args, options = {}) {
  if (args && typeof args === "object" && !isList(args)) return spawn(command, [], args);
  const binary = binaryPath();
  refuseAsNodeWould(command, args ?? [], options);
  const { argv0, shell, stdio, ...rest } = options;
  const words = [command, ...(args ?? [])];
  const [spawnfile = "", ...operands] = shell ? [shell === true ? "/bin/sh" : shell, "-c", words.join(" ")] : words;

  // The channel comes after the caller's own streams. Node would skip a hole among those.
  const streams = Array.isArray(stdio) ? [...stdio] : [stdio, stdio, stdio];
  const channelFd = Math.max(streams.length, 3);
  streams[channelFd] = "pipe";
  const flags = flagsFor({ ...options, timeout: undefined }); // Node keeps the time itself
  if (typeof argv0 === "string") flags.push(`--argv0=${argv0}`);
  const child = spawnBinary(binary, ["--for-library", `${channelFd}`, `${channelFd}`, ...flags, "--", spawnfile, ...operands], {
    ...rest,
    stdio: Array.from(streams),
  });
  return follow(child, { spawnfile, spawnargs: [argv0 ?? spawnfile, ...operands] }, stdio);
}

/**
 * Throws Node's own error for bad values among the arguments that `spawn` rewrites.
 *
 * @param {string} command
 * @param {readonly string[]} args
 * @param {api.SpawnOptions} options
 */
function refuseAsNodeWould(command, args, options) {
  const hasNul = (/** @type {unknown} */ value) => typeof value === "string" && value.includes("\0");
  const isText = (/** @type {unknown} */ value) => typeof value === "string" && !hasNul(value);
  const isObject = (/** @type {unknown} */ value) => typeof value === "object" && value !== null && !isList(value);
  const { argv0, shell, stdio } = isObject(options) ? options : {};
  if (stdio && !isList(stdio) && !["pipe", "ignore", "inherit", "overlapped"].includes(stdio)) {
    childProcess.spawn(command, args, { stdio });
  }
  const commandIsValid = isText(command) && command !== "" && isList(args) && !args.some(hasNul);
  const optionsAreValid = isObject(options) && isText(argv0 ?? "") && (typeof shell === "boolean" || isText(shell ?? ""));
  // Node checks the timeout after the rest, so with this one it cannot start anything.
  if (!commandIsValid || !optionsAreValid) childProcess.spawn(command, args, isObject(options) ? { ...options, timeout: -1 } : options);
}

/**
 * Another user may have no way into the package's folder. So on Linux, that user runs
 * the binary through a descriptor of ours.
 *
 * @param {string} binary
 * @param {string[]} args
 * @param {childProcess.SpawnOptions} options
 * @returns {childProcess.ChildProcess}
 */
function spawnBinary(binary, args, options) {
  if ((options.uid ?? options.gid) === undefined || !fs.existsSync("/proc/self/fd")) return childProcess.spawn(binary, args, options);
  const fd = fs.openSync(binary, "r");
  try {
    return childProcess.spawn(`/proc/self/fd/${fd}`, args, { ...options, argv0: binary });
  } finally {
    fs.closeSync(fd);
  }
}

module.exports = { binaryPath, isSupported, mcpServer, spawn };
