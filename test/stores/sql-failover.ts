// What PostgreSQL, MySQL and MariaDB all promise about terms, guards and replicas, each on a real pair of servers.
import { EventEmitter } from "node:events";
import mysql from "mysql2";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { mysqlStore } from "../../src/stores/sql/mysql.ts";
import { postgresStore } from "../../src/stores/sql/postgres.ts";
import { storeConformance } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { closing, open, PATIENT, proxyTo, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

export const ONE_REPLICA = { replicas: 1 };

let roots = 0;

/** A store with a `meta` of its own, the guard that names it, and an unused key. */
export async function guarded(url, parameters) {
  const store = await open(url, parameters);
  const root = `n${++roots}`;
  const entry = { key: `${root}/meta`, value: "meta" };
  await store.swap(entry.key, undefined, entry.value);
  const term = (await store.term(undefined))?.id;
  return { store, term, entry, guard: { term, entry }, key: `${root}/a` };
}

/** A connection of the URL's driver. Its `query` is the driver's own, and `run` returns a promise. */
export async function connectTo(url) {
  if (url.startsWith("postgres")) {
    const client = new pg.Client(url).on("error", () => {});
    await client.connect();
    closing(client, () => client.end());
    return { query: (request) => client.query(request), run: (sql) => client.query(sql) };
  }
  const client = mysql.createConnection(url).on("error", () => {});
  closing(client, () => client.destroy());
  return { query: (request, done) => void client.query(request, done), run: (sql) => client.promise().query(sql) };
}

/** A store with one connection that never closes, as through a proxy. `route(sql)` picks each statement's backend. */
export function storeBehindProxy(url, route) {
  const client = Object.assign(new EventEmitter(), {
    query: async (request, done) => (await route(request.text ?? request.sql)).query(request, done),
    getTransactionStatus: () => "I",
    release() {},
    destroy() {},
  });
  return closing(
    url.startsWith("postgres")
      ? postgresStore(Object.assign(new EventEmitter(), { totalCount: 1, connect: async () => client }), PATIENT)
      : mysqlStore({ getConnection: (done) => done(null, client) }, PATIENT),
  );
}

export function cutUntilTestEnds(pair) {
  onTestFinished(() => pair.rejoin());
  return pair.cutReplication();
}

export function freezeUntilTestEnds(pair) {
  pair.replica().freeze();
  onTestFinished(() => {
    pair.replica().thaw();
    return pair.rejoin();
  });
}

/** `lockWaits` is a query with a row for each session that waits for a lock. The pair must confirm replicas. */
export function testFailovers(pair, { lockWaits }) {
  for (const { name, run } of storeConformance(() => openStore(withParameters(pair().url, PATIENT)))) {
    if (name.includes("terms")) test(name, run);
  }

  test("a guarded create or update is one round trip", async () => {
    const proxy = await proxyTo(pair().url);
    const { store, key, guard } = await guarded(proxy.url);
    let requests = 0;
    void proxy.dropReply(() => ++requests < 0);
    expect(await store.swap(key, undefined, "x", { guard })).toBe(true);
    expect(await store.swap(key, "x", "y", { guard })).toBe(true);
    expect(requests).toBe(2);
  });

  test("a guard's entry in a table that does not exist refuses the swap, and a term alone creates the table", async () => {
    const { key, guard, term } = await guarded(pair().url);
    const store = await open(pair().url, { table: "fresh" });
    expect(await store.swap(key, undefined, "x", { guard })).toBe(false);
    expect(await store.swap(key, undefined, "x", { guard: { term } })).toBe(true);
  });

  test.each([
    ["create", undefined],
    ["update", "x"],
  ])("a guarded %s does not slip past a change of its entry that is being committed", async (_, held) => {
    const { store, key, entry, guard } = await guarded(pair().url);
    if (held) await store.swap(key, undefined, held);
    const [rival, backend] = [await connectTo(pair().url), await connectTo(pair().url)];
    // The level at which InnoDB reads without locks.
    if (pair().url.startsWith("mysql")) await backend.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    await rival.run("BEGIN");
    await rival.run(`UPDATE ${tableOf(pair())} SET value = 'changed' WHERE name = '${entry.key}'`);
    let answered = false;
    const swap = storeBehindProxy(pair().url, () => backend).swap(key, held, "y", { guard });
    void swap.finally(() => (answered = true));
    await eventually(async () => expect(answered || (await pair().primary().query(lockWaits)).length > 0).toBe(true));
    await rival.run("COMMIT");
    expect(await swap).toBe(false);
  });

  test("the replica gets each guarded swap that was made, and none that was refused", async () => {
    const { store, key, guard, term } = await guarded(pair().url);
    await store.swap(key, undefined, "created", { guard });
    await store.swap(key, "created", "updated", { guard });
    await store.swap(key, "updated", "refused", { guard: { term: `${term}0` } });
    expect(await valueOnReplica(pair(), key)).toBe("updated");
  });

  test("a replica is refused, also behind a connection that was surveyed on the primary", async () => {
    const { key, term } = await guarded(pair().url);
    await pair().caughtUp();
    await expect((await open(pair().replica().url)).get(key)).rejects.toEqual(refusal("STORE_UNAVAILABLE", /replica/));

    let backend = await connectTo(pair().primary().url);
    const store = storeBehindProxy(pair().url, () => backend);
    await store.get(key);
    backend = await connectTo(pair().replica().url);
    expect(await store.swap(key, undefined, "x", { guard: { term } }).catch(() => false)).toBe(false);
    await expect(store.term(term)).rejects.toEqual(refusal("STORE_UNAVAILABLE", /replica/));
  });

  test("a primary with a replica is reported as asynchronous, with the flag that waits for it", async () => {
    expect(await (await open(pair().url)).diagnose()).toContainEqual({
      level: "warn",
      subject: "replication",
      message: expect.stringContaining("Replication is asynchronous"),
      remedy: expect.stringContaining("graupel init --replicas N"),
    });
  });

  test("a swap that waits for more replicas than there are is refused before it writes", async () => {
    const { store, key } = await guarded(pair().url);
    await store.checkReplicas(1);
    await expect(store.checkReplicas(2)).rejects.toEqual(refusal("STORE_UNAVAILABLE", /2 replicas/));
    await expect(store.swap(key, undefined, "x", { replicas: 2 })).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    expect(await store.get(key)).toBeUndefined();
  });

  test("a swap that waits for a replica answers as any other, and adds nothing to a list", async () => {
    const { store, key, guard, term } = await guarded(pair().url);
    const before = await store.list("");
    expect(await store.swap(key, undefined, "x", { guard, replicas: 1 })).toBe(true);
    expect(await store.swap(key, "x", "x", { guard, replicas: 1 })).toBe(true);
    expect(await store.swap(key, "other", "y", { guard, replicas: 1 })).toBe(false);
    expect(await store.swap(key, "x", "y", { guard: { term: `${term}0` }, replicas: 1 })).toBe(false);
    expect(await store.list("")).toHaveLength(before.length + 1);
  });

  test.each(["x", "y"])("while the replica is silent, a swap from x to %s rejects and names it", async (next) => {
    const { store, key } = await guarded(pair().url);
    await store.swap(key, undefined, "x", ONE_REPLICA);
    const hasty = await open(pair().url, { timeoutMs: 1000 });
    await eventually(() => hasty.get(key));
    freezeUntilTestEnds(pair());
    await expect(hasty.swap(key, "x", next, ONE_REPLICA)).rejects.toEqual(refusal("STORE_UNAVAILABLE", /1 replica/));
  });

  test("a failover changes the term, and so does a failback, but neither a new replica nor kill -9 does", async () => {
    const { store, key, guard, term: first } = await guarded(pair().url);
    let backend = await connectTo(pair().primary().url);
    const proxied = storeBehindProxy(pair().url, () => backend);
    expect(await proxied.swap(key, undefined, "confirmed", { guard, replicas: 1 })).toBe(true);
    await pair().cutReplication();
    await store.swap(key, "confirmed", "lost");
    const { oldPrimaryUrl } = await pair().failOver({ keepOldPrimary: true });

    expect(await store.get(key), "what the failover kept").toBe("confirmed");
    const second = await store.term(first);
    expect(second).toMatchObject({ continues: false, volatile: false });
    backend = await connectTo(pair().primary().url);
    expect(await proxied.swap(key, "confirmed", "late", { guard }), "an update of the old term").toBe(false);
    expect(await proxied.swap(`${key}2`, undefined, "late", { guard }), "a create of the old term").toBe(false);
    await expect((await open(oldPrimaryUrl)).swap(key, "lost", "split", { guard, replicas: 1 })).rejects.toEqual(
      refusal("STORE_UNAVAILABLE", /1 replica/),
    );

    await pair().rejoin();
    expect(await store.term(second.id), "with a new replica").toMatchObject({ id: second.id, continues: true });
    await pair().primary().restart();
    expect(await store.term(second.id), "after kill -9").toMatchObject({ id: second.id, continues: true });

    await pair().failOver();
    await pair().rejoin();
    const third = await store.term(second.id);
    expect([first, second.id]).not.toContain(third.id);
    expect(await store.swap(key, "confirmed", "late", { guard }), "a swap of the server's earlier term").toBe(false);
    expect(await store.swap(key, "confirmed", "new", { guard: { term: third.id }, replicas: 1 })).toBe(true);
  });
}

const tableOf = ({ url }) => (url.startsWith("mysql") ? "app.graupel" : "graupel.graupel");

export async function valueOnReplica(pair, key) {
  await pair.caughtUp();
  return (await pair.replica().query(`SELECT value FROM ${tableOf(pair)} WHERE name = '${key}'`))[0]?.value.toString();
}
