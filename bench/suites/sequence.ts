// Sequences on PostgreSQL and Redis, beside each server's own counter. Both servers sync every write.
import pg from "pg";
import { type Server, startServer } from "../../test/support/servers.ts";
import { inTurns, isolate } from "../isolate.ts";
import type { CounterKind, Share } from "../subjects/contention.ts";
import type { Subject } from "../subjects/sequence.ts";
import { atLeast, atMost, type Row } from "../suite.ts";

const SCRIPT = new URL("../subjects/sequence.ts", import.meta.url);
const CONTENDER = new URL("../subjects/contention.ts", import.meta.url);
const CALLERS = 256;
const PROCESSES = 4;
/** Time for all the processes to start and connect. */
const START_MS = 2500;

function measure(subject: Subject, url: string, callers = 1): Promise<number> {
  return isolate<number>(SCRIPT, subject, url, `${callers}`);
}

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const kind of ["postgres", "redis"] as const) {
    const server = await startServer(kind);
    try {
      rows.push(...(await blocks(server)), await strict(server));
      if (kind === "postgres") rows.push(...(await besideUpdate(server)));
      for (const callers of [1, CALLERS / PROCESSES]) rows.push(await contended(server, callers));
    } finally {
      await server.stop();
    }
  }
  return rows;
}

const nativeOf = ({ kind }: Server) => (kind === "redis" ? "INCR" : "nextval()");
const rate = (subject: string, value: number) => ({ subject, value, unit: "values/s" });

async function blocks(server: Server): Promise<Row[]> {
  const { kind, url } = server;
  const [ours, bare] = (await inTurns<number>(SCRIPT, [["synchronous", url], ["increment"]])) as [number, number];
  const [awaited, native] = [await measure("awaited", url), await measure("native", url)];
  return [
    {
      work: `block mode on ${kind}, tryNext()`,
      figures: [
        { subject: "graupel", value: ours, unit: "ns" },
        { subject: "a bigint increment in a closure", value: bare, unit: "ns" },
      ],
      targets: [atMost(1.5, "times the increment", ours / bare)],
    },
    {
      work: `block mode on ${kind}, awaited`,
      figures: [rate("graupel", awaited), rate(`one ${nativeOf(server)} each`, native)],
      targets: [
        atLeast(200, "times as many", awaited / native),
        atMost(0, "calls that waited after the first block, at 5,000 a second", await measure("steady", url, 5000)),
        atMost(0, "calls that waited after the first block, at 50,000 a second", await measure("steady", url, 50_000)),
      ],
    },
  ];
}

async function strict(server: Server): Promise<Row> {
  const { kind, url } = server;
  const [ours, native] = [await measure("strict", url, CALLERS), await measure("native", url, CALLERS)];
  return {
    work: `strict mode on ${kind}`,
    figures: [
      rate(`graupel, ${CALLERS} callers`, ours),
      rate(`one ${nativeOf(server)} each, ${kind === "redis" ? "pipelined" : "on a pool of 10"}`, native),
      rate("graupel, 1 caller", await measure("strict", url)),
      rate(`one ${nativeOf(server)} each, 1 caller`, await measure("native", url)),
    ],
    targets: [atLeast(5, `times ${nativeOf(server)}, with ${CALLERS} callers`, ours / native)],
  };
}

/** The share of each process, for each of the counters, which take turns. */
function draw(url: string, counters: readonly CounterKind[], processes: number, callers: number): Promise<Share[][]> {
  const startMs = Date.now() + START_MS;
  const sharesOf = (counter: CounterKind, slot: number) => {
    const args = [counter, url, `${counter}-${startMs}`, ...[callers, startMs, slot, counters.length].map(String)];
    return Promise.all(Array.from({ length: processes }, () => isolate<Share>(CONTENDER, ...args)));
  };
  return Promise.all(counters.map(sharesOf));
}

const totalOf = (shares: readonly Share[] = []) => shares.reduce((sum, share) => sum + share.valuesPerSecond, 0);

/** `nextval()` does not sync each value, so the like work is a row that is updated and committed. */
async function besideUpdate({ url }: Server): Promise<Row[]> {
  const pool = new pg.Pool({ connectionString: url });
  await pool.query("CREATE TABLE counter (id int PRIMARY KEY, value bigint); INSERT INTO counter VALUES (1, 0)");
  await pool.end();
  const rows: Row[] = [];
  for (const processes of [1, PROCESSES]) {
    const shares = await draw(url, ["sequence", "scope", "update"], processes, 1);
    const [sequence = 0, scope = 0, update = 0] = shares.map(totalOf);
    rows.push({
      work: `beside a committed UPDATE on postgres, in ${processes} ${processes === 1 ? "process" : "processes"}`,
      figures: [rate("a strict sequence", sequence), rate("a strict scope", scope), rate("UPDATE … RETURNING", update)],
      targets: [
        atMost(processes === 1 ? 1.5 : 3, "times its time, for the sequence", update / sequence),
        atMost(processes === 1 ? 2 : 3, "times its time, for the scope", update / scope),
      ],
    });
  }
  return rows;
}

async function contended({ kind, url }: Server, callers: number): Promise<Row> {
  const [shares = []] = await draw(url, ["sequence"], PROCESSES, callers);
  const rates = shares.map(({ valuesPerSecond }) => valuesPerSecond);
  const worst = (figure: keyof Share) => Math.max(...shares.map((share) => share[figure]));
  return {
    work: `${PROCESSES} processes on one strict sequence on ${kind}, with ${callers === 1 ? "1 caller" : `${callers} callers`} each`,
    figures: [
      rate("all together", totalOf(shares)),
      { subject: "the median call, in the worst process", value: worst("medianMs"), unit: "ms" },
      { subject: "the longest call", value: worst("longestMs"), unit: "ms" },
    ],
    targets: [
      atMost(100, "ms at the 99.9th percentile, in the worst process", worst("tailMs")),
      atMost(2, "times the smallest share, for the largest", Math.max(...rates) / Math.min(...rates)),
    ],
  };
}
