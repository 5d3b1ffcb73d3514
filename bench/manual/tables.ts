// The tables of the README and of docs/performance.md, by the names that their markers give.
import { round } from "../suite.ts";
import { type Cells, COMPARISON_HEADER, type Comparison, compare, fastest, show, table, verdict } from "./markdown.ts";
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
const LONE_STRICT = {
  task: "a strict sequence on PostgreSQL, one caller",
  work: "strict mode on postgres",
  ours: "graupel, 1 caller",
  peers: ["one nextval() each, 1 caller"],
  peerName: "`nextval()`",
};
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

function callRows({ figure }: SavedRun): Cells[] {
  return [
    ["reading the clock and making one `bigint`, without graupel", figure("next()", "the limit")] as const,
    ["`next()` with the option `coarseClock`", figure("next()", "graupel, coarseClock")] as const,
    ["each ID of `fill()`, which writes into a typed array", figure("next()", "graupel, fill()")] as const,
    ["`await nextAsync()`", figure("await nextAsync()", "leased")] as const,
    ["`await nextAsync({ signal })`", figure("await nextAsync()", "with a signal")] as const,
    ["`next()` in a loop for 10 seconds, held back by the layout", figure("a tight loop")] as const,
    ["the command `graupel next`, from start to exit", figure("graupel next")] as const,
    ["the command `node -e 0`, from start to exit", figure("graupel next", "node -e 0")] as const,
  ].map(([call, cost]) => [call, show(cost)]);
}

function onDemandRows({ figure }: SavedRun): Cells[] {
  const cases = ["with its login", "on an open connection", "a later grant"];
  return Object.entries(STORES).map(([kind, name]) => [
    name,
    ...cases.map((which) => round(figure("the first ID of a cold", `${kind}, ${which}`).value)),
  ]);
}

function crowdRows({ figure }: SavedRun): Cells[] {
  const wait = (subject: string) => show(figure("10,000 on-demand", subject));
  const load = (call: string) => show(figure("1,500 leased", `the store's load: ${call}`));
  return [
    ["10,000 on-demand generators open on PostgreSQL, 100 at a time", "the median wait for IDs", wait("from opening")],
    ["", "the 99th percentile of that wait", wait("the 99th")],
    ["1,500 simulated generators share 1,000 leases and 8 spare nodes", "reads of one record", load("get")],
    ["", "writes", load("swap")],
    ["", "listings of all nodes", load("list")],
  ];
}

function fleetRows({ figure }: SavedRun): Cells[] {
  return Object.entries(STORES).map(([kind, name]) => [
    name,
    ...["a claim", "1000 generators"].map((work) => show(figure(work, kind))),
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

function instanceRows({ figure }: SavedRun): Cells[] {
  const measures = ["until the last", "the longest that", "s from the last ID"];
  return ["idle", "frozen"].map((state) => [state, ...measures.map((each) => show(figure(state, each)))]);
}

function manyScopeRows({ figure }: SavedRun): Cells[] {
  const command = (name: string) => show(figure("an operator's commands", `postgres, ${name}`));
  return [
    ["`close()` with 10,000 scopes on the file store, which stops at 5 seconds", show(figure("close()", "s in all"))],
    ["the longest that it blocks the event loop", show(figure("close()", "ms that"))],
    ["`fence --sequence` with 100,000 scopes on PostgreSQL", command("fence --sequence")],
    ["`resume`, which reads those scopes if the sequence has a `max`", command("resume")],
  ];
}

function sequenceComparisons(kind: string, name: string, counter: string): Comparison[] {
  const [block, strict, peerName] = [`block mode on ${kind}, awaited`, `strict mode on ${kind}`, `\`${counter}\``];
  const [each, task] = [`one ${counter} each`, `a strict sequence on ${name}`];
  return [
    { task: `a block sequence on ${name}, one caller`, work: block, peers: [each], peerName },
    { task: `${task}, 256 callers`, work: strict, ours: "graupel, 256", peers: [each], peerName },
    { task: `${task}, one caller`, work: strict, ours: "graupel, 1 ", peers: [`${each}, 1 caller`], peerName },
  ];
}

function contentionRows({ figure }: SavedRun): Cells[] {
  return (["postgres", "redis"] as const).flatMap((kind) =>
    [1, 64].map((callers) => {
      const work = `4 processes on one strict sequence on ${kind}, with ${callers} `;
      const figures = ["all together", "the median call", "the longest call"].map((subject) => figure(work, subject));
      return [STORES[kind], `${callers}`, ...figures.map(show)];
    }),
  );
}

/** Each load's row in the results, and the reader's words for it. */
const NEVER_READ = {
  "HTTP over TCP: 100 connections pipeline 16": "100 HTTP connections ask for 16 batches each",
  "HTTP over TCP: 1000 connections pipeline 16": "1,000 HTTP connections ask for 16 batches each",
  "HTTP over TCP: 1000 connections pipeline 16 batches of 10,000 (uuidv7) and never read, --":
    "the same, with `--max-old-space-size=128 --max-semi-space-size=16`",
  "HTTP over TLS: 1000 connections pipeline 16": "1,000 HTTPS connections ask for 16 batches each",
  "the Redis protocol over TCP: 1000 connections pipeline 16": "1,000 Redis connections ask for 16 batches each",
  "HTTP over TCP: 1000 connections pipeline 5,000": "1,000 HTTP connections ask for 5,000 single IDs each",
  "the Redis protocol over TCP: 1000 connections pipeline 5,000":
    "1,000 Redis connections ask for 5,000 single IDs each",
};
const NEWCOMERS = {
  "HTTP over TCP: 500 connections repeat `/v1/id`": "single IDs over HTTP",
  "HTTP over TCP: 500 connections repeat `/v1/ids?count=1000`": "batches of 1,000 over HTTP",
  "HTTP over TLS: 500 connections repeat `/v1/id`": "single IDs over HTTPS",
  "the Redis protocol over TCP: 500 connections": "pipelined `NEXT` over the Redis protocol",
};

function overloadRows(loads: Record<string, string>, ...measures: string[]): (run: SavedRun) => Cells[] {
  return ({ figure }) =>
    Object.entries(loads).map(([work, load]) => [load, ...measures.map((measure) => show(figure(work, measure)))]);
}

function fileRows({ results, figure }: SavedRun): Cells[] {
  const works = results.rows.map(({ work }) => work).filter((work) => work.includes("a million rows of"));
  return works.map((work) => [work.replace(/^graupel (.*), a million rows of/, "`$1` on"), show(figure(work))]);
}

function largeFileRows({ figure }: SavedRun): Cells[] {
  const [backfill, inspect] = ["graupel backfill, 10 million", "graupel inspect --file, 10 million"];
  const costs = (work: string) => [show(figure(work)), show(figure(work, "its peak memory"))];
  const parser = figure(backfill, "papaparse");
  return [
    ["`graupel backfill`", ...costs(backfill)],
    ["`graupel inspect --file`", ...costs(inspect)],
    [parser.subject, show(parser), "not measured"],
  ];
}

function keys(): string {
  const { results, figure, source } = savedRun("keys");
  const works = results.rows.map(({ work }) => work);
  const rows = ["sequence", "Snowflake", "UUIDv7", "UUIDv4"].map((key) => [
    key,
    ...works.map((work) => show(figure(work, key))),
  ]);
  return `${table(["key", ...works], rows)}\n\n${source}`;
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
  ["refuse a bad UUID", "uniku", "uuid"],
  ["check a NanoID", "uniku"],
  ["the time of a ULID", "uniku"],
  ["the bytes of a ULID", "uniku"],
  ["the time of a TypeID", "uniku"],
  ["refuse bad input to the Standard Schema of a layout", "zod"],
  ["the time of a Snowflake ID in a bigint", "@sapphire"],
  ["the time of a Snowflake ID in a string", "@sapphire"],
  ["decode a Snowflake ID in a bigint", "@sapphire"],
  ["sort 1,000 Snowflake IDs in strings", "@sapphire"],
  ["tick() of a vector clock of 10", "a plain"],
  ["receive() of a vector clock of 10", "a plain"],
  ["compare two vector stamps of 10", "a plain"],
] as const;

export const TABLES: Partial<Record<string, () => string>> = {
  headline,
  snowflake: from("snowflake", ["generator", "a `bigint`", "a string, read", "a string, written out"], snowflakeRows),
  calls: from("snowflake", ["call", "figure"], callRows),
  formats: comparisons("formats", [
    UUIDV7,
    { task: "a UUIDv7, on Node.js 26", work: "On Node.js 26", peers: ["crypto"] },
    { task: "a UUIDv4", work: "UUIDv4", peers: ["crypto", "uniku"] },
    { task: "a monotonic ULID", work: "ULID", peers: ["ulid ", "ulidx", "uniku"] },
    { task: "a KSUID", work: "KSUID", peers: ["ksuid", "uniku"] },
    { task: "a TypeID", work: "TypeID", peers: ["typeid", "uniku"] },
    NANOID,
    { task: "a NanoID in base 62", work: "NanoID in base 62", peers: ["nanoid"] },
    { task: "a NanoID in hex", work: "NanoID in hex", peers: ["nanoid"] },
  ]),
  reading: comparisons(
    "reading",
    READ.map(([work, ...peers]) => ({ task: work, work, peers })),
  ),
  masks: comparisons("mask", [
    { task: "hide a 63-bit ID", work: "hide", peers: ["@noble"] },
    { task: "reveal it", work: "reveal", peers: ["@noble"] },
  ]),
  fleet: from("fleet", ["store", "taking one lease", "opening 1,000 generators at once"], fleetRows),
  kubernetes: from("kubernetes", ["100 pods with a leased generator each", "figure"], ({ results }) =>
    results.rows.flatMap(({ figures }) => figures.map((figure) => [figure.subject, show(figure)])),
  ),
  "on-demand": from(
    "availability",
    ["store", "first ID, with connecting", "first ID, already connected", "each later grant"],
    onDemandRows,
  ),
  crowds: from("availability", ["load", "what is measured", "figure"], crowdRows),
  instances: from(
    "outages",
    [
      "after its ID, each is",
      "the last ID comes after",
      "the application's longest refusal",
      "the last connection ends after",
    ],
    instanceRows,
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
  "many-scopes": from("outages", ["task", "time"], manyScopeRows),
  sequences: comparisons("sequence", [
    ...sequenceComparisons("postgres", "PostgreSQL", "nextval()"),
    ...sequenceComparisons("redis", "Redis", "INCR"),
  ]),
  contention: from(
    "sequence",
    ["store", "callers in each process", "all together", "median call", "longest call"],
    contentionRows,
  ),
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
  ]),
  workers: from("workers", ["task", "two workers", "one process", "two workers are"], ({ results, figure }) =>
    results.rows.slice(0, 3).map(({ work }) => {
      const [two, one] = [figure(work, "2 workers"), figure(work, "1 process")];
      return [work, show(two), show(one), verdict(two, one)];
    }),
  ),
  "never-read": from(
    "overload",
    ["load", "peak memory", "another caller's longest wait"],
    overloadRows(NEVER_READ, "MiB", "ms at worst for a bystander's batch"),
  ),
  newcomers: from(
    "overload",
    ["load", "longest wait for a first ID"],
    overloadRows(NEWCOMERS, "ms at worst for a newcomer"),
  ),
  files: from("files", ["task", "speed"], fileRows),
  "large-files": from("files", ["program", "speed", "peak memory"], largeFileRows),
  keys,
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
