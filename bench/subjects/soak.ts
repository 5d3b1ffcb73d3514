// soak.ts HTTP_URL RESP_URL SECONDS: each connection asks again as soon as it is answered, and every ID is kept.
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { countDuplicates } from "../suite.ts";
import { answer } from "../timing.ts";

export interface Soak {
  readonly ids: number;
  readonly duplicates: number;
  /** Replies that were not one ID, and connections that closed or fell silent. */
  readonly errors: readonly string[];
  /** The server's, once a second. */
  readonly residentMiB: readonly number[];
}

const CONNECTIONS = 1000;
const MAX_SILENCE_MS = 10_000;

const [httpUrl = "", respUrl = "", seconds] = process.argv.slice(2);
const endMs = performance.now() + 1000 * Number(seconds);
const get = (path: string) => ({
  url: httpUrl,
  request: `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`,
  whole: /\}$/,
  good: /^HTTP\/1\.1 200 .*\r\n\r\n\{"id":"(\d+)"\}$/s,
});
const next = {
  url: respUrl,
  request: "*1\r\n$4\r\nNEXT\r\n",
  whole: /^(?:-|.*\r\n).*\r\n$/,
  good: /^\$\d+\r\n(\d+)\r\n$/,
};
/** The second goes through the framework, which the first goes round. */
const CALLERS = [get("/v1/id"), get("/v1/id?format=snowflake"), next, next];

let ids = new BigUint64Array(1 << 20);
let count = 0;
const errors: string[] = [];
const fail = (what: string) => errors.push(`at ${Math.round(performance.now() / 1000)} s: ${what}`);

// Node accepts one connection in each turn of its loop, so under full load the last of a thousand can wait many
// seconds to get in. The load starts once each has been answered.
const waiting: (() => void)[] = [];

function whenAllAreIn(go: () => void): void {
  if (waiting.length === CONNECTIONS) go();
  else if (waiting.push(go) === CONNECTIONS) for (const start of waiting) start();
}

function keep(id: string): void {
  if (count === ids.length) {
    const larger = new BigUint64Array(2 * count);
    larger.set(ids);
    ids = larger;
  }
  ids[count++] = BigInt(id);
}

function call({ url, request, whole, good }: typeof next): Promise<void> {
  const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
  let reply = "";
  let finished = false;
  socket.setTimeout(MAX_SILENCE_MS, () => socket.destroy()).write(request);
  socket.on("data", (chunk) => {
    reply += chunk.toString("latin1");
    if (!whole.test(reply)) return;
    const id = good.exec(reply)?.[1];
    if (id === undefined) fail(reply);
    else keep(id);
    reply = "";
    finished = performance.now() > endMs;
    if (finished) socket.destroy();
    else whenAllAreIn(() => socket.write(request));
  });
  return new Promise((resolve) => {
    socket.on("error", () => {});
    socket.on("close", () => {
      if (!finished) fail(`${url} closed or fell silent, after ${socket.bytesRead} bytes`);
      resolve();
    });
  });
}

const callers = Array.from({ length: CONNECTIONS }, (_, n) => call(CALLERS[n % CALLERS.length] as typeof next));
const residentMiB: number[] = [];
while (performance.now() < endMs) {
  const metrics = await (await fetch(`${httpUrl}/metrics`)).text();
  residentMiB.push(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)?.[1]) / 2 ** 20);
  await sleep(1000);
}
await Promise.all(callers);

const duplicates = countDuplicates(ids.subarray(0, count));
answer({ ids: count, duplicates, errors, residentMiB } satisfies Soak);
