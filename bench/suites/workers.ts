// `serve --workers 2` beside one process. wrk runs on the same cores, so on two of them the second worker has only what
// wrk leaves: much in the rows of batches, where wrk does little, and next to nothing with one ID a request.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { Agent, get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { layouts } from "graupel";
import { startSidecar } from "../../test/support/sidecar.ts";
import { atLeast, atMost, type Figure, quantile, type Row } from "../suite.ts";

const ROUNDS = 3;
const BATCH = 1000;

const startWrk = (args: string) => promisify(execFile)("wrk", ["-t1", ...args.split(" ")]);

async function requestsPerSecond(url: string, connections: number): Promise<number> {
  const { stdout } = await startWrk(`-c${connections} -d1s ${url}`);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(stdout);
  return Number(/Requests\/sec:\s*([\d.]+)/.exec(stdout)?.[1]);
}

/** Opens this many connections at once, and asks for an ID on each. They stay open until all have one. */
async function arrive(url: string, count: number): Promise<{ node: number; waitedMs: number }[]> {
  const agent = new Agent({ keepAlive: true, maxFreeSockets: count });
  const ask = async () => {
    const startMs = performance.now();
    const [response] = await once(get(`${url}/v1/id`, { agent }), "response");
    const { id } = (await json(response)) as { id: string };
    return { node: layouts.default.decode(BigInt(id)).node, waitedMs: performance.now() - startMs };
  };
  return Promise.all(Array.from({ length: count }, ask)).finally(() => agent.destroy());
}

async function longestWaitUnderLoad(url: string): Promise<number> {
  const load = startWrk(`-c500 -d60s ${url}/v1/id`);
  try {
    await sleep(1000);
    return Math.max(...(await arrive(url, 1000)).map(({ waitedMs }) => waitedMs));
  } finally {
    load.child.kill("SIGINT");
    await load;
  }
}

/** The percentage of a pool's connections that the busiest worker takes. */
async function largestShare(url: string): Promise<number> {
  const nodes = (await arrive(url, 100)).map(({ node }) => node);
  return Math.max(...nodes.map((node) => nodes.filter((other) => other === node).length));
}

export async function run(): Promise<Row[]> {
  const store = mkdtempSync(join(tmpdir(), "graupel-bench-"));
  const start = (workers: string) => startSidecar(["--store", store, "--create", "--port", "0", "--workers", workers]);
  const [two, one] = [await start("2"), await start("1")];

  /** They take turns. Each figure is this quantile of its rounds. */
  async function compare(unit: string, measure: (url: string) => Promise<number>, share = 0.5, rounds = ROUNDS) {
    const [ofTwo, ofOne]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      ofTwo.push(await measure(two.url));
      ofOne.push(await measure(one.url));
    }
    const [value, alone] = [quantile(ofTwo, share), quantile(ofOne, share)];
    const figures: Figure[] = [
      { subject: "2 workers", value, unit },
      { subject: "1 process", value: alone, unit },
    ];
    return { figures, value, ratio: value / alone };
  }
  const batches = (format: string) =>
    compare("IDs/s", async (url) => BATCH * (await requestsPerSecond(`${url}/v1/ids?count=${BATCH}${format}`, 32)));

  try {
    const single = await compare("requests/s", (url) => requestsPerSecond(`${url}/v1/id`, 64));
    const [snowflakes, uuids] = [await batches(""), await batches("&format=uuidv7")];
    const shares = await compare("%", largestShare, 0.5, 15);
    const waits = await compare("ms", longestWaitUnderLoad, 1, 2);
    const rate = (work: string, { figures, ratio }: typeof single, limit: number): Row => ({
      work,
      figures,
      targets: [atLeast(limit, "times one process", ratio)],
    });
    return [
      rate("one ID a request, 64 connections", single, 0.9),
      rate("batches of 1,000 Snowflake IDs, 32 connections", snowflakes, 1.3),
      rate("batches of 1,000 UUIDv7s, 32 connections", uuids, 1.3),
      {
        work: "100 connections opened at once: the busiest worker's share",
        figures: shares.figures.slice(0, 1),
        targets: [atMost(75, "% of them", shares.value)],
      },
      {
        work: "1,000 new connections while wrk loads 500: the longest wait for a first ID",
        figures: waits.figures,
        targets: [atMost(2000, "ms with 2 workers", waits.value)],
      },
    ];
  } finally {
    await Promise.all([two.stop(), one.stop()]);
    rmSync(store, { recursive: true });
  }
}
