// soak.ts HTTP_URL RESP_URL SECONDS: each connection asks again as soon as it is answered, and every ID is kept.
// Each starts as soon as it is in, and every 10 s one in five is replaced, so connections arrive under full load.
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { countDuplicates } from "../suite.ts";
import { answer } from "../timing.ts";

export interface Soak {
  readonly ids: number;
  readonly duplicates: number;
  /** Replies that were not one ID, and connections that closed or fell silent. */
  readonly errors: readonly string[];
  readonly connections: number;
  /** From opening a connection to its first ID. */
  readonly longestArrivalMs: number;
  /** The server's, once a second. */
  readonly residentMiB: readonly number[];
}

const CONNECTIONS = 1000;
const MAX_SILENCE_MS = 10_000;
const REPLACE_MS = 10_000;
const REPLACE_ONE_IN = 5;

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
const CALLERS = [get("/v1/id"), get("/v1/id?format=snowflake"), next, next];

let ids = new BigUint64Array(1 << 20);
let count = 0;
const errors: string[] = [];
const fail = (what: string) => errors.push(`at ${Math.round(performance.now() / 1000)} s: ${what}`);

let connections = 0;
let longestArrivalMs = 0;

function keep(id: string): void {
  if (count === ids.length) {
    const larger = new BigUint64Array(2 * count);
    larger.set(ids);
    ids = larger;
  }
  ids[count++] = BigInt(id);
}

async function keepCalling(caller: typeof next, lifeMs: number): Promise<void> {
  for (let untilMs = performance.now(); untilMs < endMs; await call(caller, untilMs)) {
    untilMs = Math.min(endMs, untilMs + lifeMs);
  }
}

function call({ url, request, whole, good }: typeof next, untilMs: number): Promise<void> {
  let openedMs: number | undefined = performance.now();
  connections++;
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
    if (openedMs !== undefined) longestArrivalMs = Math.max(longestArrivalMs, performance.now() - openedMs);
    openedMs = undefined;
    finished = performance.now() > untilMs;
    if (finished) socket.destroy();
    else socket.write(request);
  });
  return new Promise((resolve) => {
    socket.on("error", () => {});
    socket.on("close", () => {
      if (!finished) fail(`${url} closed or fell silent, after ${socket.bytesRead} bytes`);
      resolve();
    });
  });
}

const callers = Array.from({ length: CONNECTIONS }, (_, n) =>
  keepCalling(
    CALLERS[n % CALLERS.length] as typeof next,
    n % REPLACE_ONE_IN === 0 ? REPLACE_MS : Number.POSITIVE_INFINITY,
  ),
);
const residentMiB: number[] = [];
while (performance.now() < endMs) {
  const metrics = await (await fetch(`${httpUrl}/metrics`)).text();
  residentMiB.push(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)?.[1]) / 2 ** 20);
  await sleep(1000);
}
await Promise.all(callers);

const duplicates = countDuplicates(ids.subarray(0, count));
answer({ ids: count, duplicates, errors, connections, longestArrivalMs, residentMiB } satisfies Soak);
