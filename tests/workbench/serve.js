// Starting a real `sidereal serve` on a free port of loopback.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @param {string} program @param {string[]} options @param {string} [cwd] */
export async function serve(program, options, cwd) {
  const child = spawn(program, ["serve", "--listen", "127.0.0.1:0", "--offline", ...options], { cwd, stdio: ["ignore", "pipe", "pipe"] });
  let messages = "";
  child.stderr.on("data", (text) => (messages += text));
  for await (const line of createInterface(child.stdout)) return { url: new URL(line), pid: child.pid, stop: () => child.kill() };
  throw new Error(`it did not start:\n${messages}`);
}
