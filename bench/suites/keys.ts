// What a kind of primary key costs PostgreSQL. The server has 12 MB of shared buffers, so that each index outgrows
// them, as a large table's does on a real server.
import { openGenerator } from "graupel";
import { uuidv4, uuidv7 } from "graupel/uuid";
import pg from "pg";
import { startServer } from "../../test/support/servers.ts";
import type { Figure, Row } from "../suite.ts";

const ROWS = 2_000_000;
const BATCH = 500;

interface Key {
  readonly type: "bigint" | "uuid";
  /** One writer's source of keys. Without it, the table's own sequence supplies them. */
  readonly source?: (store: string) => Promise<() => string>;
}

const KEYS: Record<string, Key> = {
  sequence: { type: "bigint" },
  Snowflake: {
    type: "bigint",
    async source(store) {
      const ids = await openGenerator({ store });
      return () => ids.nextString();
    },
  },
  UUIDv7: { type: "uuid", source: async () => uuidv7 },
  UUIDv4: { type: "uuid", source: async () => uuidv4 },
};

async function load(url: string, { type, source }: Key, writers: number): Promise<{ rate: number; indexMiB: number }> {
  const pool = new pg.Pool({ connectionString: url, max: writers });
  await pool.query(
    `DROP TABLE IF EXISTS rows; CREATE TABLE rows (id ${source ? type : "bigserial"} PRIMARY KEY, n integer)`,
  );
  await pool.query("CHECKPOINT");
  const sources = await Promise.all(Array.from({ length: writers }, () => source?.(url)));
  let left = ROWS / BATCH;
  const write = async (next: (() => string) | undefined) => {
    while (left-- > 0) {
      if (next === undefined) await pool.query(`INSERT INTO rows (n) SELECT 1 FROM generate_series(1, ${BATCH})`);
      else
        await pool.query(`INSERT INTO rows SELECT unnest($1::${type}[]), 1`, [
          `{${Array.from({ length: BATCH }, () => next())}}`,
        ]);
    }
  };
  const startMs = performance.now();
  await Promise.all(sources.map(write));
  const rate = (1000 * ROWS) / (performance.now() - startMs);
  const [{ count, bytes }] = (await pool.query("SELECT count(*), pg_relation_size('rows_pkey') AS bytes FROM rows"))
    .rows;
  await pool.end();
  if (Number(count) !== ROWS) throw new Error(`The table has ${count} rows.`);
  return { rate, indexMiB: bytes / 2 ** 20 };
}

export async function run(): Promise<Row[]> {
  const server = await startServer("postgres", { args: ["--shared_buffers=12MB"] });
  try {
    await (await openGenerator({ store: server.url, create: true, neverUsed: true })).close();
    const rows: Row[] = [];
    for (const writers of [1, 16]) {
      const [rates, sizes]: [Figure[], Figure[]] = [[], []];
      for (const [subject, key] of Object.entries(KEYS)) {
        const { rate, indexMiB } = await load(server.url, key, writers);
        rates.push({ subject, value: rate, unit: "rows/s" });
        sizes.push({ subject, value: indexMiB, unit: "MiB" });
      }
      const who = writers === 1 ? "1 writer" : `${writers} writers`;
      rows.push({ work: `${ROWS / 1e6} million rows by ${who}, ${BATCH} a transaction`, figures: rates, targets: [] });
      rows.push({ work: `the primary key's size after ${who}`, figures: sizes, targets: [] });
    }
    return rows;
  } finally {
    await server.stop();
  }
}
