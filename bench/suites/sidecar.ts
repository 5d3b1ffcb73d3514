// The sidecar under wrk and redis-benchmark, beside a bare node:http server and Redis. Rivals take turns, round by round.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { layouts } from "graupel";
import { createClient } from "graupel/client";
import { Redis } from "ioredis";
import { startServer } from "../../test/support/servers.ts";
import { startListening, startSidecar } from "../../test/support/sidecar.ts";
import { atLeast, atMost, type Figure, quantile, type Row, versioned } from "../suite.ts";

const ROUNDS = 7;
const BATCH = 1000;
const CLIENT_CALLS = 5000;

const BARE_SERVER = `
  const server = require("node:http").createServer((request, response) => {
    response.writeHead(200, { "content-type": "application/json", "content-length": 27 });
    response.end('{"id":"512389598412804096"}');
  });
  server.listen(0, "127.0.0.1", () => console.error(JSON.stringify({ url: "http://127.0.0.1:" + server.address().port })));`;

async function output(program: string, args: string): Promise<string> {
  return (await promisify(execFile)(program, args.split(" "), { timeout: 60_000 })).stdout;
}

/** Requests a second. */
async function wrk(url: string, connections: number): Promise<number> {
  const report = await output("wrk", `-t1 -c${connections} -d1s ${url}`);
  if (/Non-2xx|Socket errors/.test(report)) throw new Error(report);
  return Number(/Requests\/sec:\s*([\d.]+)/.exec(report)?.[1]);
}

/** Commands a second. It ends with a failure at the first error reply. */
async function pipelined(port: string | number, command: string): Promise<number> {
  const report = await output("redis-benchmark", `-p ${port} -c 50 -P 32 -n 1000000 --csv ${command}`);
  return Number(report.trim().split("\n").at(-1)?.split('"')[3]);
}

/** The median in microseconds. redis-benchmark would round it to a multiple of 8, which is a third of it. */
async function roundTrip(port: string | number, command: string): Promise<number> {
  return Number(
    await output("python3", `${new URL("../subjects/round-trip.py", import.meta.url).pathname} ${port} ${command}`),
  );
}

/** The median in microseconds, of calls that each wait for the one before. */
async function oneCaller(next: () => Promise<bigint>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < CLIENT_CALLS) {
    const startMs = performance.now();
    await next();
    samples.push(1000 * (performance.now() - startMs));
  }
  return quantile(samples, 0.5);
}

/** Each subject's median over the rounds, after one to warm up. */
async function compare(unit: string, subjects: Record<string, () => Promise<number>>): Promise<Figure[]> {
  const runs = Object.entries(subjects).map(([subject, measure]) => ({ subject, measure, values: [] as number[] }));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { measure, values } of runs) values.push(await measure());
  }
  return runs.map(({ subject, values }) => ({ subject, value: quantile(values.slice(1), 0.5), unit }));
}

function ratio(figures: readonly Figure[], index = 0): number {
  return (figures[index]?.value as number) / (figures.at(-1)?.value as number);
}

export async function run(): Promise<Row[]> {
  const store = mkdtempSync(join(tmpdir(), "graupel-bench-"));
  const sidecar = await startSidecar(["--store", store, "--create", "--port", "0", "--resp-port", "0"]);
  const bare = await startListening(["-e", BARE_SERVER]);
  const redis = await startServer("redis", { args: ["--appendonly", "no"] });
  const rival = `Redis ${/v=(\S+)/.exec(await output("redis-server", "--version"))?.[1]} INCR, no persistence`;
  const { port } = new URL(sidecar.respUrl);
  const client = createClient({ urls: sidecar.url });
  const ioredis = new Redis(sidecar.respUrl);
  try {
    const http = await compare("requests/s", {
      graupel: () => wrk(`${sidecar.url}/v1/id`, 64),
      "bare node:http, a constant": () => wrk(bare.url, 64),
    });
    const piped = await compare("commands/s", {
      "graupel NEXT": () => pipelined(port, "NEXT"),
      [rival]: () => pipelined(redis.port, "INCR id"),
    });
    const single = await compare("µs", {
      "graupel NEXT": () => roundTrip(port, "NEXT"),
      [rival]: () => roundTrip(redis.port, "INCR id"),
    });
    const batches = await compare("IDs/s", {
      "graupel over HTTP": async () => BATCH * (await wrk(`${sidecar.url}/v1/ids?count=${BATCH}`, 16)),
      "the layout's ceiling": async () => layouts.default.idsPerSecond,
    });
    const clients = await compare("µs", {
      "graupel/client": () => oneCaller(() => client.next()),
      [versioned("ioredis")]: () => oneCaller(async () => BigInt((await ioredis.call("NEXT")) as string)),
    });
    return [
      {
        work: "one ID a request over HTTP, 64 connections",
        figures: http,
        targets: [atLeast(0.8, "times a bare server", ratio(http))],
      },
      {
        work: "the Redis protocol, pipelined by 32, 50 connections",
        figures: piped,
        targets: [atLeast(1, "times Redis", ratio(piped))],
      },
      {
        work: "the Redis protocol, one connection, unpipelined: the median round trip",
        figures: single,
        targets: [atMost(1.6, "times Redis's", ratio(single)), atMost(1, "times Redis's, as a goal", ratio(single))],
      },
      {
        work: "batches of 1,000, 16 connections",
        figures: batches,
        targets: [atLeast(0.9, "of the layout's ceiling", ratio(batches))],
      },
      {
        work: "a Node.js client with one caller: the median call",
        figures: clients,
        targets: [atMost(1.25, "times ioredis on the same sidecar", ratio(clients))],
      },
    ];
  } finally {
    ioredis.disconnect();
    await client.close();
    await Promise.all([sidecar.stop(), bare.stop(), redis.stop()]);
    rmSync(store, { recursive: true });
  }
}
