import { expect, test } from "vitest";
import { refusal } from "../../support/errors.ts";
import {
  command,
  cutReplica,
  DEFAULT_PERSISTENCE,
  infoField,
  replicaCaughtUp,
  waitUntil,
} from "../../support/servers/redis-admin.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { missingProgram } from "../../support/servers.ts";
import { faultsOf, open } from "../../support/stores.ts";
import { attach, promote, recordTerm, routingProxy, startRedis, userWithout } from "./support.ts";

const under = (term, entry) => ({ guard: { term: term.id, entry } });
const rewritten = (server) =>
  waitUntil("the rewrite ends", async () => {
    return !/aof_rewrite_(?:in_progress|scheduled):1/.test(await command(server.port, "INFO"));
  });

describeUnless(missingProgram("redis"), "a guard on Redis", () => {
  test("lets a swap through only under the present term and with its entry, in one command", async () => {
    const server = await startRedis();
    const sent = [];
    const store = await open(await routingProxy(([name]) => sent.push(name) && server.port));
    const term = await recordTerm(store);
    expect(term).toMatchObject({ id: expect.stringMatching(/^[\w.:/-]{1,200}$/), continues: false, volatile: false });
    expect(Math.abs(term.nowMs - Date.now())).toBeLessThan(60_000);
    expect(await store.swap("a", undefined, "x", under({ id: "another" }))).toBe(false);
    expect(await store.swap("a", undefined, "x", under(term, { key: "meta", value: "other" }))).toBe(false);
    expect(await store.swap("a", undefined, "x", under(term, { key: "absent", value: "" }))).toBe(false);
    sent.length = 0;
    expect(await store.swap("a", undefined, "x", under(term, { key: "meta", value: term.id }))).toBe(true);
    expect(sent).toEqual(["eval"]);
    expect((await store.list("")).map(({ key }) => key)).toEqual(["a", "meta"]);
  });

  test("holds when a proxy changes servers under an open connection, and the new server is judged afresh", async () => {
    const [first, second] = await Promise.all([startRedis(), startRedis(...DEFAULT_PERSISTENCE)]);
    await attach(second, first);
    let backend = first;
    const store = await open(await routingProxy(() => backend.port));
    const term = await recordTerm(store);
    await promote(second);
    backend = second;
    expect(await store.swap("a", undefined, "x", under(term))).toBe(false);
    expect(await store.term(term.id)).toMatchObject({ continues: false, volatile: true });
  });

  test("holds on a server that was just demoted, even one that takes writes as a replica", async () => {
    const [server, other] = await Promise.all([startRedis("--replica-read-only", "no"), startRedis()]);
    const [store, reader] = [await open(server.url), await open(server.url)];
    const term = await recordTerm(store);
    await reader.get("a");
    await other.kill();
    await command(server.port, "REPLICAOF", "127.0.0.1", other.port);
    const unavailable = refusal("STORE_UNAVAILABLE", /replica/);
    await expect(store.swap("a", undefined, "x", under(term))).rejects.toEqual(unavailable);
    await expect(reader.term(term.id)).rejects.toEqual(unavailable);
  });

  test("without INFO there is no term, and only the entry is checked", async () => {
    const url = await userWithout(await startRedis(), "-info");
    const any = { id: "any" };
    await expect((await open(url)).swap("a", undefined, "x", under(any))).rejects.toEqual(
      refusal("STORE_NOT_DURABLE", /INFO/),
    );
    const store = await open(url, { allowDataLoss: true });
    expect(await store.term(undefined)).toBeUndefined();
    expect(await store.swap("a", undefined, "x", under(any))).toBe(true);
    expect(await store.swap("b", undefined, "x", under(any, { key: "a", value: "y" }))).toBe(false);
  });

  test("a server that was accepted for its term takes no swap once it hides the term", async () => {
    const server = await startRedis(...DEFAULT_PERSISTENCE);
    const store = await open(await userWithout(server));
    const term = await recordTerm(store);
    await userWithout(server, "-info");
    await expect(store.swap("a", undefined, "x", under(term))).rejects.toEqual(refusal("STORE_UNAVAILABLE", /term/));
    await expect(store.swap("a", undefined, "x", under(term))).rejects.toEqual(refusal("STORE_NOT_DURABLE"));
  });

  test("a server that evicts is refused all the same", async () => {
    const server = await startRedis(...DEFAULT_PERSISTENCE, "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru");
    await expect(recordTerm(await open(server.url))).rejects.toEqual(refusal("STORE_NOT_DURABLE", /allkeys-lru/));
  });
});

describeUnless(missingProgram("redis"), "a Redis term continues", () => {
  test("when a first replica attaches", async () => {
    const [primary, replica] = await Promise.all([startRedis(...DEFAULT_PERSISTENCE), startRedis()]);
    const store = await open(primary.url);
    const term = await recordTerm(store);
    await attach(replica, primary);
    const next = await recordTerm(store, term);
    expect(next.id).not.toBe(term.id);
    expect(next.continues).toBe(true);
  });

  test("through kill -9 of a server that syncs each write, also for a namespace that slept through several", async () => {
    const [server, replica] = await Promise.all([startRedis(), startRedis()]);
    const store = await open(server.url);
    const first = await recordTerm(store);
    await attach(replica, server);
    let term = await recordTerm(store, first);
    for (const rewrite of [false, true]) {
      if (rewrite) await command(server.port, "BGREWRITEAOF").then(() => rewritten(server));
      await server.restart();
      await replicaCaughtUp(server.port, replica.port);
      term = await recordTerm(store, term);
      expect(term.continues).toBe(true);
    }
    expect((await store.term(first.id)).continues).toBe(true);
  });

  test("through a restart of a promoted server, but not from before its promotion", async () => {
    const [old, server] = await Promise.all([startRedis(), startRedis()]);
    await attach(server, old);
    // A replica makes its file anew after its first copy, and until then a restart could lose writes.
    await rewritten(server);
    const before = await recordTerm(await open(old.url));
    await promote(server);
    const store = await open(server.url);
    const after = await recordTerm(store, before);
    expect(after.continues).toBe(false);
    await server.restart();
    expect((await store.term(after.id)).continues).toBe(true);
    expect((await store.term(before.id)).continues).toBe(false);
  });

  test("under one id for users who see different things", async () => {
    const server = await startRedis();
    const store = await open(server.url);
    const first = await recordTerm(store);
    await server.restart();
    const hidden = await open(await userWithout(server, "-config"));
    const second = await recordTerm(hidden, first);
    expect(second).toMatchObject({ continues: false, volatile: true });
    await promote(server);
    expect(await store.term(second.id)).toMatchObject({ id: second.id, continues: true });
  });
});

describeUnless(missingProgram("redis"), "a Redis term does not continue", () => {
  test.each([
    ["keeps no append-only file", DEFAULT_PERSISTENCE, /appendonly is no/],
    ["syncs once a second", ["--appendfsync", "everysec"], /appendfsync is everysec/],
    ["does not sync during a rewrite", ["--no-appendfsync-on-rewrite", "yes"], /no-appendfsync-on-rewrite/],
  ])("through a restart of a server that %s, which takes guarded swaps", async (_, args, fact) => {
    const server = await startRedis(...args);
    const store = await open(server.url);
    const term = await recordTerm(store);
    expect(term.volatile).toBe(true);
    const [finding] = await store.diagnose();
    expect(finding).toMatchObject({ level: "warn", message: expect.stringMatching(fact) });
    expect(finding.message).toMatch(/Snowflake IDs are safe.*counts as a failover.*graupel resume/);
    await server.restart([]);
    expect(await store.term(term.id)).toMatchObject({ continues: false, volatile: false });
    expect(await store.swap("a", undefined, "x", under(term))).toBe(false);
  });

  test("through a restart after syncing was turned off for a while", async () => {
    const server = await startRedis();
    const term = await recordTerm(await open(server.url));
    await command(server.port, "CONFIG", "SET", "appendfsync", "no");
    const store = await open(server.url);
    await store.swap("a", undefined, "x", under(term));
    await server.restart();
    expect((await store.term(term.id)).continues).toBe(false);
  });

  test("through a restart during the rewrite that first makes the file, though a later one is harmless", async () => {
    const stalled = ["--rdb-key-save-delay", "100000000"];
    const server = await startRedis("--appendonly", "no", ...stalled);
    await command(server.port, "SET", "other", "data");
    await command(server.port, "CONFIG", "SET", "appendonly", "yes");
    const store = await open(server.url);
    const term = await recordTerm(store);
    expect(term.volatile).toBe(true);
    await server.restart(stalled);
    const next = await recordTerm(store, term);
    expect(next).toMatchObject({ continues: false, volatile: false });
    await command(server.port, "BGREWRITEAOF");
    expect((await store.term(next.id)).volatile).toBe(false);
  });

  test("while the file is made anew, on a server that still shows the size of its old one", async () => {
    const server = await startRedis();
    await command(server.port, "SET", "other", "data");
    await command(server.port, "BGREWRITEAOF").then(() => rewritten(server));
    await command(server.port, "CONFIG", "SET", "appendonly", "no", "rdb-key-save-delay", "100000000");
    await command(server.port, "CONFIG", "SET", "appendonly", "yes");
    expect(await infoField(server.port, "aof_base_size")).not.toBe("0");
    const store = await open(server.url);
    expect(await faultsOf(store)).toMatchObject([{ level: "warn", message: expect.stringMatching(/first rewrite/) }]);
    await expect(store.swap("a", undefined, "x")).rejects.toMatchObject({ code: "STORE_NOT_DURABLE" });
  });

  test("through a failback within one run, even once the server has forgotten its promotion", async () => {
    const [first, second] = await Promise.all([startRedis("--repl-backlog-ttl", "1"), startRedis()]);
    await attach(second, first);
    const store = await open(first.url);
    const term = await recordTerm(store);
    await promote(second);
    await attach(first, second);
    await promote(first);
    expect(await store.swap("a", undefined, "x", under(term))).toBe(false);
    expect((await store.term(term.id)).continues).toBe(false);
    await waitUntil("the backlog is freed", async () => (await infoField(first.port, "second_repl_offset")) === "-1");
    expect((await store.term(term.id)).continues).toBe(false);
  });

  test("on a replica that was promoted and restarted unseen, even in the old primary's very place", async () => {
    const [primary, replica] = await Promise.all([startRedis(), startRedis()]);
    const store = await open(primary.url);
    let term = await recordTerm(store);
    await attach(replica, primary);
    term = await recordTerm(store, term);
    await replicaCaughtUp(primary.port, replica.port);
    await rewritten(replica);
    await cutReplica(replica.port);
    await store.swap("lost", undefined, "x", under(term));
    const [, directory] = await command(replica.port, "CONFIG", "GET", "dir");
    await replica.kill();
    await primary.restart(["--dir", directory]);
    expect(await store.list("")).toEqual([{ key: "meta", value: term.id }]);
    expect((await store.term(term.id)).continues).toBe(false);
  });

  test("on a replica that was promoted and restarted unseen, with nothing but its first copy", async () => {
    const [primary, replica] = await Promise.all([startRedis(), startRedis()]);
    const term = await recordTerm(await open(primary.url));
    await attach(replica, primary);
    await rewritten(replica);
    await replica.restart();
    const store = await open(replica.url);
    expect(await store.get("meta")).toBe(term.id);
    expect((await store.term(term.id)).continues).toBe(false);
  });
});
