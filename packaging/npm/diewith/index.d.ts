/// <reference types="node" />
import type * as node from "node:child_process";
import type { Readable, Writable } from "node:stream";

/** What diewith does with a run: a command and all that it starts. */
export interface Options {
  /** Milliseconds from SIGTERM to SIGKILL: 3000 unless given, and never with `Infinity`. */
  grace?: number | undefined;
  /** For `spawn`, Node's own option. For `mcpServer`, milliseconds until the run is stopped and exits 124. */
  timeout?: number | undefined;
  /** The run's name in `diewith ps`. */
  name?: string | undefined;
  /** The most memory that the run may hold, such as "512M", "2G" or "50%". */
  maxMemory?: string | undefined;
  /** The most processes that the run may have. */
  maxProcesses?: number | undefined;
  /** Any other flags of diewith, such as `["--spare-in-use"]`. */
  flags?: readonly string[] | undefined;
}

export type SpawnOptions = node.SpawnOptions & Options;

/** How a run ended. Each list has at most ten names, and its count is the full number. */
export interface Result {
  pid: number;
  /** The command's own exit code, or null if a signal killed it. */
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Why the run ended: "command", "signal", "timeout", "max-memory" and so on. */
  reason: string;
  /** The processes that diewith had to end. */
  ended: string[];
  ended_count: number;
  /** Those that needed SIGKILL. */
  killed: string[];
  killed_count: number;
  /** Those that it could not end. */
  left: string[];
  left_count: number;
  spared: string[];
  spared_count: number;
  /** What diewith would have logged, such as the processes that it had to end. */
  messages: string[];
  /** Given only where a limit is set. */
  peak_memory_bytes?: number;
  peak_processes?: number;
}

/** A job, or the command itself, is being ended because the run has passed a limit. */
export interface Limit {
  pid: number;
  reason: "max-memory" | "max-processes";
  target: "job" | "command";
  command: string[];
  /** The bytes or processes that the target holds, that the run holds, and that are allowed. */
  held: number;
  total: number;
  limit: number;
  message: string;
}

/**
 * What `spawn` adds to a ChildProcess, whose own `pid` is diewith's. `kill("SIGKILL")` ends
 * the whole tree at once, and any other signal is only passed to the command.
 */
export interface Run {
  /** The command's PID, unless it could not be started. */
  commandPid: number | undefined;
  /**
   * Resolves once the whole tree is gone, and never rejects.
   * It gives undefined if nothing was started, or if all of diewith was killed.
   */
  result: Promise<Result | undefined>;
  /** Sends the tree SIGTERM, and SIGKILL after the grace period. It returns `result`. */
  stop(): Promise<Result | undefined>;
  on(event: "limit", listener: (limit: Limit) => void): this;
  once(event: "limit", listener: (limit: Limit) => void): this;
}

type Stdio = node.StdioPipe | node.StdioNull;
type Piped<Given, Stream> = Given extends node.StdioPipe ? Stream : null;
type AllPiped = SpawnOptions & Pick<node.SpawnOptionsWithoutStdio, "stdio">;

/**
 * `child_process.spawn`, for a command whose whole tree ends when it exits or this
 * process dies. It throws where `isSupported()` is false.
 */
export function spawn(command: string, options?: AllPiped): Run & node.ChildProcessWithoutNullStreams;
export function spawn(command: string, options: SpawnOptions): Run & node.ChildProcess;
export function spawn(command: string, args?: readonly string[], options?: AllPiped): Run & node.ChildProcessWithoutNullStreams;
export function spawn<In extends Stdio, Out extends Stdio, Err extends Stdio>(
  command: string,
  args: readonly string[],
  options: Omit<SpawnOptions, "stdio"> & { stdio: [In, Out, Err] },
): Run & node.ChildProcessByStdio<Piped<In, Writable>, Piped<Out, Readable>, Piped<Err, Readable>>;
export function spawn(command: string, args: readonly string[], options: SpawnOptions): Run & node.ChildProcess;

/**
 * The command and arguments for the MCP SDK's `StdioClientTransport`. They name this
 * process as the launcher, so do not save them. It throws where `isSupported()` is false.
 */
export function mcpServer(command: string, args?: readonly string[], options?: Options): { command: string; args: string[] };

/** Whether diewith has a binary here, and so can protect a command. */
export function isSupported(): boolean;

/** The binary's absolute path. Where there is none, it throws with the code "ERR_DIEWITH_UNSUPPORTED". */
export function binaryPath(): string;
