import { PassThrough, Readable } from "node:stream";
import { main } from "../../src/cli/main.ts";

/** Runs the CLI in this process. Set variables with `vi.stubEnv`. */
export async function graupel(args, { stdin = "", signal = new AbortController().signal, isTTY = false } = {}) {
  const written = { stdout: "", stderr: "" };
  const sink = (name) =>
    new PassThrough({ encoding: "utf8" }).on("data", (text) => {
      written[name] += text;
    });
  const io = {
    stdin: Readable.from([Buffer.from(stdin)]),
    stdout: sink("stdout"),
    stderr: Object.assign(sink("stderr"), { isTTY }),
    signal,
  };
  const status = await main(args, io);
  await new Promise(setImmediate);
  return { status, ...written, lines: written.stdout.split("\n").slice(0, -1) };
}
