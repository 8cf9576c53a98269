"use strict";

const childProcess = require("node:child_process");
const { Socket } = require("node:net");
const { follow } = require("./follow.js");

/** @import * as api from "./index.js" */

const platformPackage = `@diewith/${process.platform}-${process.arch}`;

/** @type {(value: unknown) => value is readonly unknown[]} */
const isList = Array.isArray;

/** @returns {string | undefined} */
function findBinary() {
  try {
    return require.resolve(`${platformPackage}/bin/diewith`);
  } catch {
    return undefined;
  }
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
  return ["--reraise", ...given.flatMap(([flag, value]) => [`--${flag}`, String(value)]), ...flags];
}

/**
 * @param {string} command
 * @param {readonly string[]} [args]
 * @param {api.Options} [options]
 * @returns {{ command: string, args: string[] }}
 */
function mcpServer(command, args = [], options = {}) {
  return { command: binaryPath(), args: ["mcp", "run", ...flagsFor(options), "--", command, ...args] };
}

/**
 * @param {string} command
 * @param {readonly string[] | api.SpawnOptions} [args]
 * @param {api.SpawnOptions & { argv0?: unknown }} [options]
 * @returns {api.Run & childProcess.ChildProcess}
 */
function spawn(command, args, options = {}) {
  if (args && !isList(args)) return spawn(command, [], args);
  const { argv0, shell, stdio, ...rest } = options;
  if (typeof command !== "string" || command === "") throw new TypeError("diewith: the command must be a string that is not empty");
  if (argv0) throw new TypeError("diewith cannot set argv0; start the command through a link of that name");

  const words = [command, ...(args ?? [])];
  const argv = shell ? [shell === true ? "/bin/sh" : shell, "-c", words.join(" ")] : words;
  const flags = flagsFor(options);
  if (options.timeout && options.killSignal) flags.push("--stop-signal", String(options.killSignal));
  // The status descriptor comes after the caller's own.
  const streams = Array.isArray(stdio) ? [...stdio] : [stdio, stdio, stdio];
  const statusFd = Math.max(streams.length, 3);
  streams[statusFd] = "pipe";

  const child = childProcess.spawn(binaryPath(), [...flags, "--status-fd", String(statusFd), "--", ...argv], {
    ...rest,
    stdio: Array.from(streams), // Node would skip a hole
    timeout: 0,
  });
  // With too many open files, Node makes no streams.
  const status = "stdio" in child ? child.stdio.pop() : undefined;
  // Flags that cannot be parsed give no status line, and stderr is the caller's. So ask again.
  const whyRefused = () => childProcess.spawnSync(binaryPath(), flags, { env: options.env, encoding: "utf8" }).stderr.trim();
  return follow(child, status instanceof Socket ? status : undefined, argv, whyRefused);
}

module.exports = { binaryPath, isSupported, mcpServer, spawn };
