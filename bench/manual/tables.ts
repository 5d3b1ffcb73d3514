// The tables of the manual, by the names that their markers give.

import { type Cells, table } from "../../test/support/markdown.ts";
import { round } from "../suite.ts";
import { evidence, peers } from "./evidence.ts";
import { COMPARISON_HEADER, type Comparison, compare, fastest, show, verdict } from "./markdown.ts";
import { type SavedRun, savedRun } from "./saved-run.ts";

/** A table of one suite's figures, and under it where they were measured. */
function from(suite: string, header: Cells, rows: (run: SavedRun) => readonly Cells[]): () => string {
  return () => {
    const run = savedRun(suite);
    return `${table(header, rows(run))}\n\n${run.source}`;
  };
}

function comparisons(suite: string, rows: readonly Comparison[]): () => string {
  return from(suite, COMPARISON_HEADER, (run) => rows.map((row) => compare(run, row)));
}

function besideUpdate(task: string, processes: string, ours = "a strict sequence"): Comparison {
  const work = `beside a committed UPDATE on postgres, in ${processes}`;
  return { task, work, ours, peers: ["UPDATE"], peerName: "a committed `UPDATE`" };
}

/** A strict sequence beside the server's own counter. */
function besideCounter(task: string, kind: string, counter: string): Comparison[] {
  const [work, each, peerName] = [`strict mode on ${kind}`, `one ${counter} each`, `\`${counter}\``];
  return [
    { task: `${task}, one caller`, work, ours: "graupel, 1 ", peers: [`${each}, 1 caller`], peerName },
    { task: `${task}, 256 callers`, work, ours: "graupel, 256", peers: [each], peerName },
  ];
}

const SNOWFLAKE_PEERS = ["snowyflake", "@sapphire/snowflake", "flake-idgen", "nodejs-snowflake"];
const SNOWFLAKE_WORKS = ["next()", "nextString(), then read", "nextString(), then written"];
const STORES = {
  postgres: "PostgreSQL",
  mysql: "MariaDB",
  redis: "Redis",
  etcd: "etcd",
  zookeeper: "ZooKeeper",
  mongodb: "MongoDB",
};

const UUIDV7 = { task: "a UUIDv7", work: "UUIDv7", peers: ["uuidv7", "uuid ", "uniku"] };
const NANOID = { task: "a NanoID", work: "NanoID,", peers: ["nanoid", "uniku"] };
const LONE_STRICT = besideUpdate("a strict sequence on PostgreSQL, one caller", "1 process");
const PIPELINED = {
  task: "the sidecar's `NEXT`, pipelined by 32 on 50 connections",
  work: "the Redis protocol, pipelined",
  peers: ["Redis"],
};

function headline(): string {
  const snowflake = { task: "a Snowflake ID", work: "next()", peers: SNOWFLAKE_PEERS };
  return table(COMPARISON_HEADER, [
    compare(savedRun("snowflake"), snowflake),
    compare(savedRun("formats"), UUIDV7),
    compare(savedRun("formats"), NANOID),
    compare(savedRun("sidecar"), { ...PIPELINED, task: "the sidecar, pipelined", peerName: "Redis's `INCR`" }),
    compare(savedRun("sequence"), LONE_STRICT),
  ]);
}

function snowflakeRows(run: SavedRun): Cells[] {
  const figures = ["graupel", ...SNOWFLAKE_PEERS].map((subject) => [
    run.figure("next()", subject).subject,
    ...SNOWFLAKE_WORKS.map((work) => show(run.figure(work, subject))),
  ]);
  const verdicts = SNOWFLAKE_WORKS.map((work) =>
    verdict(run.figure(work), fastest(SNOWFLAKE_PEERS.map((peer) => run.figure(work, peer)))),
  );
  return [...figures, ["graupel against the fastest of these", ...verdicts]];
}

function onDemandRows({ figure }: SavedRun): Cells[] {
  const cases = ["with its login", "on an open connection", "a later grant"];
  return Object.entries(STORES).map(([kind, name]) => [
    name,
    ...cases.map((which) => round(figure("the first ID of a cold", `${kind}, ${which}`).value)),
  ]);
}

function failoverRows({ figure }: SavedRun): Cells[] {
  const [switchover, restart] = ["a planned switchover", "an ordinary Redis restarts"];
  const events = [
    ["a switchover of PostgreSQL", switchover, "PostgreSQL"],
    ["a switchover of MariaDB", switchover, "MariaDB"],
    ["a switchover of Redis under Sentinel", switchover, "Redis under Sentinel"],
    ["a Redis that does not sync restarts just after `init`", restart, "just after init"],
    ["it restarts again, under a generator that has no lease yet", restart, "a second time"],
  ] as const;
  const measures = ["the server was away", "a running", "a new", "an on-demand"];
  return events.map(([event, work, name]) => [
    event,
    ...measures.map((each) => show(figure(work, `${name}, ${each}`))),
  ]);
}

function fileRows({ results, figure }: SavedRun): Cells[] {
  const works = results.rows.map(({ work }) => work).filter((work) => work.includes("a million rows of"));
  return works.map((work) => [work.replace(/^graupel (.*), a million rows of/, "`$1` on"), show(figure(work))]);
}

function keyRows({ results, figure }: SavedRun): Cells[] {
  return ["sequence", "Snowflake", "UUIDv7", "UUIDv4"].map((key) => [
    key,
    ...results.rows.map(({ work }) => show(figure(work, key))),
  ]);
}

const COLUMN_DEFAULTS = ["uuidv7()", "gen_random_uuid()", "bigserial"];

function mintingRows({ results, figure }: SavedRun): Cells[] {
  const inserts = results.rows.filter(({ work }) => work.startsWith("inserts by "));
  return inserts.map(({ work }) => {
    const [ours, peers] = [figure(work), COLUMN_DEFAULTS.map((peer) => figure(work, peer))];
    return [work.slice("inserts by ".length), ...[ours, ...peers].map(show), verdict(ours, fastest(peers))];
  });
}

/** Rows of the suite `reading`, each with its peers. */
const READ = [
  ["check a UUID", "uniku", "uuid"],
  ["check a NanoID", "uniku"],
  ["the time of a ULID", "uniku"],
  ["refuse bad input to the Standard Schema of a layout", "zod"],
  ["the time of a Snowflake ID in a bigint", "@sapphire"],
  ["the time of a Snowflake ID in a string", "@sapphire"],
  ["decode a Snowflake ID in a bigint", "@sapphire"],
  ["sort 1,000 Snowflake IDs in strings", "@sapphire"],
  ["receive() of a vector clock of 10", "a plain"],
] as const;

export const TABLES: Partial<Record<string, () => string>> = {
  headline,
  evidence,
  peers,
  snowflake: from("snowflake", ["generator", "a `bigint`", "a string, read", "a string, written out"], snowflakeRows),
  formats: comparisons("formats", [
    UUIDV7,
    { task: "a UUIDv7, on Node.js 26", work: "On Node.js 26", peers: ["crypto"] },
    { task: "a UUIDv4", work: "UUIDv4", peers: ["crypto", "uniku"] },
    { task: "a monotonic ULID", work: "ULID", peers: ["ulid ", "ulidx", "uniku"] },
    { task: "a KSUID", work: "KSUID", peers: ["ksuid", "uniku"] },
    { task: "a TypeID", work: "TypeID", peers: ["typeid", "uniku"] },
    NANOID,
  ]),
  reading: comparisons(
    "reading",
    READ.map(([work, ...peers]) => ({ task: work, work, peers })),
  ),
  masks: comparisons("mask", [
    { task: "hide a 63-bit ID", work: "hide", peers: ["@noble"] },
    { task: "reveal it", work: "reveal", peers: ["@noble"] },
  ]),
  kubernetes: from("kubernetes", ["100 pods with a leased generator each", "figure"], ({ results }) =>
    results.rows.flatMap(({ figures }) => figures.map((figure) => [figure.subject, show(figure)])),
  ),
  "on-demand": from(
    "availability",
    ["store", "first ID, with connecting", "first ID, already connected", "each later time"],
    onDemandRows,
  ),
  failovers: from(
    "outages",
    [
      "event",
      "the server is away",
      "a running generator's `next()` throws",
      "a new one waits",
      "an on-demand one waits",
    ],
    failoverRows,
  ),
  sequences: comparisons("sequence", [
    {
      task: "a block sequence on PostgreSQL",
      work: "block mode on postgres, awaited",
      peers: ["one nextval() each"],
      peerName: "`nextval()`",
    },
    LONE_STRICT,
    besideUpdate("a strict scope, one caller", "1 process", "a strict scope"),
    besideUpdate("a strict sequence, four processes", "4 processes"),
    ...besideCounter("a strict sequence", "postgres", "nextval()"),
    ...besideCounter("a strict sequence on Redis", "redis", "INCR"),
  ]),
  sidecar: comparisons("sidecar", [
    {
      task: "one ID a request over HTTP, on 64 connections",
      work: "one ID a request",
      peers: ["bare"],
      peerName: "`node:http` that answers with a constant",
    },
    {
      task: "batches of 1,000 over HTTP, on 16 connections",
      work: "batches",
      peers: ["the layout's ceiling"],
      peerName: "the most that the layout allows",
    },
    PIPELINED,
    { task: "one round trip of `NEXT`, not pipelined", work: "the Redis protocol, one connection", peers: ["Redis"] },
    { task: "one call of `graupel/client`, which speaks HTTP", work: "a Node.js client", peers: ["ioredis"] },
  ]),
  files: from("files", ["task", "speed"], fileRows),
  keys: from("keys", ["key", "1 writer", "its index", "16 writers", "their index"], keyRows),
  "sql-minting": from(
    "sql-minting",
    [
      "inserts by",
      "`graupel_next_id()`",
      ...COLUMN_DEFAULTS.map((peer) => `\`${peer}\``),
      "against the fastest, graupel is",
    ],
    mintingRows,
  ),
};
