// `graupel serve --workers` while callers keep it busy.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askUntilGone } from "../../support/callers.ts";
import { tempDirectory } from "../../support/temp.ts";
import { eventually } from "../../support/time.ts";
import { startWorkers } from "../../support/workers.ts";

const CALLERS = 50;

/** Holds each worker up for a while just before it closes its listener, as a busy machine does. */
const SLOW_CLOSE = `
  const { prototype } = require("net").Server;
  const { close } = prototype;
  prototype.close = function (...args) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * 60);
    return close.apply(this, args);
  };`;

test.each([
  ["ports", "SIGTERM"],
  ["sockets", "SIGTERM"],
  ["ports", "SIGKILL"],
])("on %s, after %s to the primary, every HTTP caller is answered until it is refused", async (kind, signal) => {
  const directory = tempDirectory();
  const [socket, preload] = [join(directory, "http"), join(directory, "preload.cjs")];
  writeFileSync(preload, `if (process.send) { ${SLOW_CLOSE} }`);
  const env = { NODE_OPTIONS: `--require ${preload}` };
  const server = await startWorkers(kind === "ports" ? ["--port", "0"] : ["--socket", socket], { env });
  const ids = [];
  const keep = ({ text }) => ids.push(/"(\d+)"/.exec(text)?.[1]);
  const endings = Array.from({ length: CALLERS }, () => askUntilGone({ url: server.url, protocol: "http" }, keep));
  await eventually(() => expect(ids.length).toBeGreaterThan(5000));
  await server.stop(signal);

  expect(new Set(await Promise.all(endings))).toEqual(new Set(["REFUSED"]));
  expect(ids).not.toContain(undefined);
  expect(new Set(ids).size).toBe(ids.length);
  expect(await server.states()).toEqual(["closed", "closed"]);
});
