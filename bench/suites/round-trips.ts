// How many round trips a claim takes, counted at the wire: a proxy on loopback counts each time that a client speaks
// after the server has, or first. So a driver's own exchanges count too, such as logging in and preparing a statement.
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { openGenerator, type Store } from "graupel";
import { openStore, sqlStore } from "graupel/stores";
import mysql from "mysql2/promise";
import pg from "pg";
import postgres from "postgres";
import { type ServerKind, startServer } from "../../test/support/servers.ts";
import { atMost, type Figure, type Row, versioned } from "../suite.ts";

interface Subject {
  readonly name: string;
  readonly server: ServerKind;
  /** Without it, the store opens by URL. It gives the store, and how to close its driver. */
  readonly open?: (url: string) => [Store, () => Promise<unknown>];
}

/** The first is the baseline. */
const SUBJECTS: readonly Subject[] = [
  { name: `a URL, ${versioned("pg")}`, server: "postgres" },
  { name: `a URL, ${versioned("mysql2")}`, server: "mysql" },
  { name: `a URL, ${versioned("mongodb")}`, server: "mongodb" },
  {
    name: `sqlStore, ${versioned("pg")}`,
    server: "postgres",
    open(url) {
      const pool = new pg.Pool({ connectionString: url, max: 1 });
      const query = async (text: string, values: string[]) => (await pool.query(text, values)).rows;
      return [sqlStore({ dialect: "postgres", query }), () => pool.end()];
    },
  },
  {
    name: `sqlStore, ${versioned("postgres")}`,
    server: "postgres",
    open(url) {
      const sql = postgres(url, { max: 1 });
      const query = (text: string, values: string[]) => sql.unsafe(text, values, { prepare: true });
      return [sqlStore({ dialect: "postgres", query }), () => sql.end()];
    },
  },
  {
    name: `sqlStore, ${versioned("mysql2")}`,
    server: "mysql",
    open(url) {
      const pool = mysql.createPool({ uri: url, connectionLimit: 1 });
      const query = async (text: string, values: string[]) => (await pool.query(text, values))[0];
      return [sqlStore({ dialect: "mysql", query }), () => pool.end()];
    },
  },
];

async function countingProxy(port: number) {
  let trips = 0;
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: "127.0.0.1", port, noDelay: true });
    let answered = true;
    client.on("data", () => {
      if (answered) trips++;
      answered = false;
    });
    server.on("data", () => (answered = true));
    client.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => client.destroy()).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { port: (proxy.address() as AddressInfo).port, trips: () => trips, close: () => proxy.close() };
}

/** The round trips of a store's second claim. Its first also logs in and surveys the server. */
async function count({ server: kind, open }: Subject): Promise<number> {
  const server = await startServer(kind);
  const proxy = await countingProxy(server.port);
  try {
    await (await openGenerator({ store: server.url, create: true, neverUsed: true })).close();
    const url = server.url.replace(`:${server.port}`, `:${proxy.port}`);
    const [store, closeDriver] = open?.(url) ?? [await openStore(url)];
    const claim = async () => {
      const before = proxy.trips();
      const ids = await openGenerator({ store });
      const trips = proxy.trips() - before;
      await ids.close();
      return trips;
    };
    await claim();
    const trips = await claim();
    await store.close();
    await closeDriver?.();
    return trips;
  } finally {
    proxy.close();
    await server.stop();
  }
}

export async function run(): Promise<Row[]> {
  const figures: Figure[] = [];
  for (const subject of SUBJECTS)
    figures.push({ subject: subject.name, value: await count(subject), unit: "round trips" });
  const [baseline = 0, ...others] = figures.map(({ value }) => value);
  return [
    {
      work: "a claim, on a store that is connected",
      figures,
      targets: [atMost(baseline, "round trips for the worst of the others", Math.max(...others))],
    },
  ];
}
