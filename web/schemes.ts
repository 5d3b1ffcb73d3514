// The kinds of ID that the guide can advise. Each program is whole: it runs as an .mjs file, and prints what it made.

export interface Scheme {
  readonly name: string;
  readonly reason: string;
  readonly code: string;
  /** The packages that the code imports. */
  readonly packages: readonly ("graupel" | "pg")[];
  /** If so, the code needs a namespace that `graupel init` has set up. */
  readonly usesStore?: true;
  /** What to put before the command that runs the code. */
  readonly variables?: string;
}

export type SchemeKey =
  | "uuidv7"
  | "typeid"
  | "ulid"
  | "uuidv4"
  | "nanoid"
  | "snowflake"
  | "onDemand"
  | "static"
  | "block"
  | "strict"
  | "scoped"
  | "gapless"
  | "hybrid";

const alone = (code: string) => ({ code, packages: ["graupel"] }) as const;
const withStore = (code: string) => ({ code, packages: ["graupel", "pg"], usesStore: true }) as const;

const format = (entry: string, name: string, call = `${name}()`) =>
  alone(`import { ${name} } from "graupel/${entry}";\n\nconsole.log(${call});`);

const sequence = (options: string, counter: string) =>
  withStore(`import { getSequence } from "graupel/sequence";

const store = process.env.DATABASE_URL;
const numbers = getSequence({ store, ${options} });

console.log(await ${counter}.next());

await numbers.close(); // at shutdown`);

export const SCHEMES: Readonly<Record<SchemeKey, Scheme>> = {
  uuidv7: {
    name: "UUIDv7",
    reason:
      "A UUIDv7 is a standard ID that keeps an index in time order and needs nothing set up. If you have room for 128 bits, you do not need a store.",
    ...format("uuid", "uuidv7"),
  },
  typeid: {
    name: "TypeID",
    reason:
      "A TypeID is a UUIDv7 with a prefix that names its type, and it is safe in a URL. Store the UUID in a uuid column, and add the prefix in your API.",
    ...format("typeid", "typeid", `typeid("order")`),
  },
  ulid: {
    name: "ULID",
    reason: "A ULID sorts by time as text, in any collation, and is ten characters shorter than a UUID.",
    ...format("ulid", "ulid"),
  },
  uuidv4: {
    name: "UUIDv4",
    reason: "A UUIDv4 is random, so it reveals neither when it was made nor how many IDs you make.",
    ...format("uuid", "uuidv4"),
  },
  nanoid: {
    name: "NanoID",
    reason: "A NanoID is random, so it reveals nothing, and its 21 characters are safe in a URL.",
    ...format("nanoid", "nanoid"),
  },
  snowflake: {
    name: "Leased Snowflake",
    reason:
      "A Snowflake ID fits a BIGINT, rises with time, and is made from memory. Each process leases a node number from your database, which keeps the IDs unique through crashes and wrong clocks.",
    ...withStore(`import { getGenerator } from "graupel";

const store = process.env.DATABASE_URL;
const ids = getGenerator({ store });
await ids.ready(); // at start-up

console.log(ids.next());

await ids.close(); // at shutdown`),
  },
  onDemand: {
    name: "On-demand Snowflake",
    reason:
      "A Snowflake ID fits a BIGINT and rises with time. An on-demand generator asks your database for a short range of IDs whenever it needs one. It holds no node number and runs no timer, so any number of instances can start, freeze or be killed.",
    ...withStore(`import { getGenerator } from "graupel";

// Outside the handler. It need not be closed.
const store = process.env.DATABASE_URL;
const ids = getGenerator({ store, onDemand: true });

console.log(await ids.nextAsync());`),
  },
  static: {
    name: "Static Snowflake",
    reason:
      "64 bits are too few to be unique by chance, so without a store you must give each process a node number that no other process uses, and no clock may go back across a restart. Where you cannot promise that, as in browsers, widen the column and use UUIDv7.",
    ...alone(`import { createStaticGenerator } from "graupel";

// From 0 to 1023, and different in every process.
const node = Number.parseInt(process.env.NODE_NUMBER, 10);
const ids = createStaticGenerator({ node });

console.log(ids.next());`),
    variables: "NODE_NUMBER=0",
  },
  block: {
    name: "Block sequence",
    reason:
      "A block sequence gives small numbers from memory, with few gaps. Each process takes a block of numbers for itself, so the numbers are not in order across processes.",
    ...sequence(`name: "orders"`, "numbers"),
  },
  strict: {
    name: "Strict sequence",
    reason:
      "A strict sequence always gives a later call a larger number, on any host. Each call waits for the store, and concurrent calls share one write. No numbers are kept in memory, so a process that ends wastes none.",
    ...sequence(`name: "tickets", strict: true`, "numbers"),
  },
  scoped: {
    name: "Scoped strict sequence",
    reason:
      "Each scope, such as one conversation, counts 1, 2, 3 by itself, and a later call always gets a larger number. Scopes do not wait for each other.",
    ...sequence(`name: "messages", strict: true`, `numbers.scope("conversation:42")`),
  },
  gapless: {
    name: "Gapless counter",
    reason:
      "Any generator leaves a gap when an insert fails after its number was drawn, so this recipe uses PostgreSQL alone. It raises a counter row in the same transaction as the insert, and a rollback gives the number back. The row stays locked until the commit, so each series commits one invoice at a time, in order.",
    packages: ["pg"],
    code: `import pg from "pg";

const connectionString = process.env.DATABASE_URL;
const pool = new pg.Pool({ connectionString });

// In an application, this is a migration.
await pool.query(\`
  CREATE TABLE IF NOT EXISTS invoice_counters (
    series text PRIMARY KEY,
    last bigint NOT NULL
  );
  CREATE TABLE IF NOT EXISTS invoices (
    series text,
    number bigint,
    customer text NOT NULL,
    PRIMARY KEY (series, number)
  )\`);

// One statement, so both writes commit or neither does.
// db is a pool, or a client inside your own transaction.
export async function createInvoice(db, series, customer) {
  const { rows } = await db.query(
    \`WITH counter AS (
       INSERT INTO invoice_counters VALUES ($1, 1)
       ON CONFLICT (series) DO UPDATE
       SET last = invoice_counters.last + 1
       RETURNING last
     )
     INSERT INTO invoices (series, number, customer)
     SELECT $1, last, $2 FROM counter
     RETURNING number\`,
    [series, customer],
  );
  return rows[0].number;
}

console.log(await createInvoice(pool, "INV", "Acme"));

await pool.end();`,
  },
  hybrid: {
    name: "Hybrid logical clock",
    reason:
      "A hybrid logical clock always stamps a reply later than its question, whatever the hosts' clocks say, and its stamps stay near real time. Send a stamp with each message, and pass it to the receiver's clock.",
    ...alone(`import { createHybridClock } from "graupel/clocks";

const sender = createHybridClock();
const receiver = createHybridClock();

const question = sender.tick();
console.log(receiver.receive(question));`),
  },
};
