// graupel_next_id() as a column's default: what it costs, and that it repeats nothing while the server's clock steps back.

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openGenerator } from "graupel";
import pg from "pg";
import { BIN, root } from "../../test/support/paths.ts";
import { startSteppedPostgres } from "../../test/support/servers/stepped-postgres.ts";
import { startServer } from "../../test/support/servers.ts";
import { atLeast, atMost, quantile, type Row } from "../suite.ts";

/** Every index fits, so that random keys pay nothing for the disk. */
const SERVER_ARGS = ["--shared_buffers=512MB", "--max_wal_size=8GB", "--autovacuum=off"];

/** The first version that has uuidv7(). */
const POSTGRES_18 = join(root, ".runtimes/postgres18");

const [OURS, RANDOM, ORDERED] = ["graupel_next_id()", "gen_random_uuid()", "uuidv7()"];
const KEYS = {
  bigserial: "bigserial",
  [RANDOM]: `uuid DEFAULT ${RANDOM}`,
  [ORDERED]: `uuid DEFAULT ${ORDERED}`,
  [OURS]: `bigint DEFAULT ${OURS}`,
};
const TURNS = 7;
const BATCH = 500;
const LOADS = [
  { batch: BATCH, rowsATurn: 100_000 },
  { batch: 1, rowsATurn: 1600 },
];

const SESSIONS = 16;
const STEPPED_ROWS = 10_000_000;
const CONTROL_ROWS = 2_000_000;
/** Between two batches of one of the library's generators. */
const PAUSE_MS = 50;
/** Together they stay within the skew that the library's generators allow their store. */
const [STEPS, STEP_MS] = [4, 2000];
/** The usual way, to show that this run can find a duplicate: the clock, and a counter modulo the sequence's size. */
const CLOCK_AND_COUNTER = `((date_part('epoch', clock_timestamp()) * 1000)::bigint << 12) | (nextval('control_counter') % 4096)`;

async function installed(url: string): Promise<pg.Pool> {
  const graupel = (...args: string[]) =>
    execFileSync(process.execPath, [BIN, ...args, "--store", url], { encoding: "utf8", stdio: "pipe" });
  graupel("init", "--never-used");
  const pool = new pg.Pool({ connectionString: url, max: SESSIONS + 2, idleTimeoutMillis: 0 });
  await pool.query(graupel("sql", "--minting"));
  return pool;
}

/** Runs `work` so many times in all, from so many loops at once. */
async function share(loops: number, times: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let begun = 0;
  const loop = async () => {
    while (begun < times) await work(begun++);
  };
  await Promise.all(Array.from({ length: loops }, loop));
}

async function measureInserts(pool: pg.Pool, writers: number, batch: number, rowsATurn: number): Promise<Row> {
  const subjects = Object.entries(KEYS).map(([subject, key], index) => ({
    subject,
    key,
    table: `rows${index}`,
    rates: [] as number[],
  }));
  for (const { table, key } of subjects) {
    await pool.query(`DROP TABLE IF EXISTS ${table}; CREATE TABLE ${table} (id ${key} PRIMARY KEY, n integer)`);
  }
  await pool.query("CHECKPOINT");
  for (let turn = 0; turn < TURNS; turn++) {
    for (const { table, rates } of subjects) {
      const text = `INSERT INTO ${table} (n) ${batch === 1 ? "VALUES (1)" : `SELECT generate_series(1, ${batch})`}`;
      const startMs = performance.now();
      await share(writers, rowsATurn / batch, () => pool.query({ name: `${table}-${batch}`, text }));
      rates.push((1000 * rowsATurn) / (performance.now() - startMs));
    }
  }
  const figures = subjects.map(({ subject, rates }) => ({ subject, value: quantile(rates, 0.5), unit: "rows/s" }));
  const rateOf = (name: string) => figures.find(({ subject }) => subject === name)?.value ?? Number.NaN;
  return {
    work: `inserts by ${writers === 1 ? "1 writer" : `${writers} writers`}, ${batch} a transaction`,
    figures,
    targets: [atLeast(0.75, `times as fast as under ${RANDOM}`, rateOf(OURS) / rateOf(RANDOM))],
  };
}

async function measureSpeed(): Promise<Row[]> {
  const programFolder = join(POSTGRES_18, "bin");
  if (!existsSync(programFolder)) {
    const install = `micromamba create --yes --prefix ${POSTGRES_18} --channel conda-forge postgresql=18`;
    throw new Error(`The suite sql-minting needs PostgreSQL 18, for its uuidv7(). Install it with: ${install}`);
  }
  const server = await startServer("postgres", { args: SERVER_ARGS, programFolder });
  try {
    const pool = await installed(server.url);
    const rows: Row[] = [];
    for (const { batch, rowsATurn } of LOADS) {
      for (const writers of [1, SESSIONS]) rows.push(await measureInserts(pool, writers, batch, rowsATurn));
    }
    await pool.end();
    return rows;
  } finally {
    await server.stop();
  }
}

async function countDuplicates(): Promise<Row> {
  const server = await startSteppedPostgres({ args: [...SERVER_ARGS, "--work_mem=1GB"], cached: true });
  try {
    const store = await server.freshUrl();
    const pool = await installed(store);
    // With no key, so that a duplicate is counted and not refused.
    await pool.query(`CREATE TABLE ours (id bigint DEFAULT ${OURS}, library boolean DEFAULT false);
      CREATE SEQUENCE control_counter; CREATE TABLE control (id bigint DEFAULT ${CLOCK_AND_COUNTER})`);
    const fill = (table: string, rows: number) =>
      share(SESSIONS, rows / BATCH, (index) => {
        const step = (index * BATCH * (STEPS + 1)) / rows;
        if (Number.isInteger(step)) server.setClock(-step * STEP_MS);
        return pool.query(`INSERT INTO ${table} SELECT FROM generate_series(1, ${BATCH})`);
      });

    let filling = true;
    const beside = [false, true].map(async (onDemand) => {
      const ids = await openGenerator({ store, onDemand });
      for (; filling; await sleep(PAUSE_MS)) {
        const batch = await Promise.all(Array.from({ length: BATCH }, () => ids.nextAsync()));
        await pool.query("INSERT INTO ours SELECT unnest($1::bigint[]), true", [`{${batch}}`]);
      }
      await ids.close();
    });
    const filled = fill("ours", STEPPED_ROWS).finally(() => {
      filling = false;
    });
    await Promise.all([...beside, filled]);
    await fill("control", CONTROL_ROWS);

    const count = async (query: string) => Number((await pool.query(query)).rows[0].count);
    const duplicatesIn = (table: string) => count(`SELECT count(*) - count(DISTINCT id) AS count FROM ${table}`);
    const duplicates = await duplicatesIn("ours");
    const figures = [
      { subject: OURS, value: await count("SELECT count(id) FROM ours WHERE NOT library"), unit: "rows" },
      {
        subject: "a leased and an on-demand generator beside it",
        value: await count("SELECT count(id) FROM ours WHERE library"),
        unit: "rows",
      },
      {
        subject: `the clock and a counter modulo 4,096, in ${CONTROL_ROWS / 1e6} million rows`,
        value: await duplicatesIn("control"),
        unit: "duplicates",
      },
    ];
    await pool.end();
    return {
      work: `${SESSIONS} sessions, while the server's clock steps back ${STEP_MS / 1000} s ${STEPS} times`,
      figures,
      targets: [atMost(0, "duplicates among graupel's rows", duplicates)],
    };
  } finally {
    await server.stop();
  }
}

export async function run(): Promise<Row[]> {
  return [...(await measureSpeed()), await countDuplicates()];
}
