// A host that starts a tool as coding agents and Puppeteer do, in a session of
// its own, and copies the tool's output. Usage: agent.js pipe|ignore PROGRAM...
import { spawn } from "node:child_process";

const [stdin, program, ...args] = process.argv.slice(2);
const tool = spawn(program, args, { detached: true, stdio: [stdin, "pipe", "pipe"] });
tool.stdout.pipe(process.stdout);
tool.stderr.pipe(process.stdout);
