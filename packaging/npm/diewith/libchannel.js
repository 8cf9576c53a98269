"use strict";

// The socket between this process and diewith. Status lines come in, and requests go out.
// internal/run/control describes the requests.

const fs = require("node:fs");

/** @import { Socket } from "node:net" */
/** @import { Limit, Result } from "./index.js" */

/** @typedef {{ event: "start", pid: number }} Start */
/** @typedef {{ event: "error", errno: number, code: number, message: string }} Failure */
/** @typedef {{ event: "done", code?: number, signal?: number } & Omit<Result, "code" | "signal" | "messages">} Done */
/** @typedef {Start | Failure | Done | ({ event: "limit" } & Limit) | { event: "log", message?: string }} Line */

/** @typedef {Socket & { _handle: { fd: number, setBlocking?: (blocking: boolean) => void } | null }} Channel */

/** @type {(text: string) => Line} */
const parseLine = JSON.parse;

/**
 * Passes over the empty line that announces the start to Python.
 *
 * @param {string} text
 * @returns {Line[]} Those that are complete.
 */
function parseLines(text) {
  return text.split("\n").slice(0, -1).filter(Boolean).map((line) => parseLine(line));
}

/**
 * Blocks until the command has started or failed to, as child_process.spawn does.
 * What it reads is put back for `onLine`.
 *
 * @param {Channel} channel
 * @returns {Start | Failure | undefined} Undefined if diewith died without a word.
 */
function awaitStart(channel) {
  let received = Buffer.alloc(0);
  for (let chunk = readBlocking(channel); chunk.length > 0; chunk = readBlocking(channel)) {
    received = Buffer.concat([received, chunk]);
    for (const line of parseLines(received.toString())) {
      if (line.event === "start" || line.event === "error") {
        channel.unshift(received);
        return line;
      }
    }
  }
  return undefined;
}

/**
 * @param {Channel} channel
 * @returns {Buffer} Empty at the socket's end.
 */
function readBlocking({ _handle: handle }) {
  const buffer = Buffer.allocUnsafe(2048);
  handle?.setBlocking?.(true);
  try {
    return buffer.subarray(0, handle ? readWhenReady(handle.fd, buffer) : 0);
  } finally {
    handle?.setBlocking?.(false);
  }
}

/**
 * Bun cannot make a socket block, so this tries again after a short sleep.
 *
 * @param {number} fd
 * @param {Buffer} buffer
 * @returns {number}
 */
function readWhenReady(fd, buffer) {
  for (;;) {
    try {
      return fs.readSync(fd, buffer);
    } catch (error) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code !== "EAGAIN" && code !== "EINTR") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.5);
    }
  }
}

/**
 * @param {Channel} channel
 * @param {(line: Line) => void} listener
 */
function onLine(channel, listener) {
  let partial = "";
  channel.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
    const received = partial + text;
    partial = received.slice(received.lastIndexOf("\n") + 1);
    for (const line of parseLines(received)) listener(line);
  });
  channel.on("error", () => undefined); // diewith has exited with a request unread; "close" follows
}

/**
 * Writes past the stream, since a failed write would destroy that with lines unread.
 *
 * @param {Channel} channel
 * @param {string} request
 */
function send({ _handle: handle }, request) {
  try {
    if (handle) fs.writeSync(handle.fd, `${request}\n`);
  } catch {
    // The run is over, or has hundreds of requests to read first.
  }
}

module.exports = { awaitStart, onLine, send };
