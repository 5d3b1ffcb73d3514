// What each way of going back changes in the term of a real Redis, etcd, MongoDB or ZooKeeper.
import { promisify } from "node:util";
import zookeeper from "node-zookeeper-client";
import { expect, test } from "vitest";
import { takeDump } from "../support/backups/index.ts";
import { describeServer, testServer } from "../support/servers/suite.ts";
import { closing, open } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { clientOf } from "./mongodb/support.ts";
import { guardOf, signsOf } from "./signs.ts";

async function signsOfRestart(server) {
  const reopen = () => server.elected().then(() => open(server.url));
  return signsOf(await open(server.url), server.restart, reopen);
}

function testRootsAndQuorum(server, hasQuorum = true) {
  test("a new store has no roots, and then names each once", async () => {
    const store = await open(await server().freshUrl());
    expect(await store.roots()).toEqual([]);
    const keys = ["a", "a/b", "a/c/d", "a-b/c", "a.b", "a0/b", "Z/a", "_/a"];
    for (const key of keys) await store.swap(key, undefined, "x");
    expect((await store.roots()).sort()).toEqual(["Z", "_", "a", "a-b", "a.b", "a0"]);
  });

  if (!hasQuorum) return;
  test("it does not offer to wait for replicas", async () => {
    expect((await open(server().url)).checkReplicas).toBeUndefined();
  });
}

describeServer("redis", "Redis", (server) => {
  testRootsAndQuorum(server, false);

  test("a restart that continues the term changes the start", async () => {
    const store = await open(server().url);
    const before = await store.term(undefined);
    await store.swap("a", undefined, "x", { guard: guardOf(before) });
    expect(await signsOfRestart(server())).toEqual(["id", "start"]);
    expect(await (await open(server().url)).term(before.id)).toMatchObject({ continues: true });
  });

  test("a primary says whether it has a replica", async () => {
    const store = await open(server().url);
    expect((await store.term(undefined)).replicated).toBe(false);
    await testServer("redis", { args: ["--replicaof", "127.0.0.1", `${server().port}`] });
    await eventually(async () => expect((await store.term(undefined)).replicated).toBe(true));
  });
});

describeServer("etcd", "etcd", (server) => {
  testRootsAndQuorum(server);

  test("a restart changes the start", async () => {
    expect(await signsOfRestart(server())).toEqual(["start"]);
  });

  test("each restore of a snapshot ends the term, though the cluster and its raft term are the same", async () => {
    const own = await testServer("etcd");
    const store = await open(own.url);
    const termAfter = (previous) => eventually(() => store.term(previous?.id));
    let term = await termAfter(undefined);
    for (const round of [1, 2]) {
      for (let n = 0; n < round ** 2; n++) await store.swap(`${round}/${n}`, undefined, "x", { guard: guardOf(term) });
      const restore = await takeDump(own);
      expect((await termAfter(term)).continues).toBe(true);
      await restore();
      const next = await termAfter(term);
      expect(next).toMatchObject({ continues: false, identity: term.identity, start: term.start });
      expect(await store.swap(`${round}/old`, undefined, "x", { guard: guardOf(term) })).toBe(false);
      expect(await store.swap(`${round}/new`, undefined, "x", { guard: guardOf(next) })).toBe(true);
      term = next;
    }
    await own.restart();
    expect(await termAfter(term)).toMatchObject({ continues: true, id: term.id });
  });

  test("another cluster has another identity", async () => {
    const other = await testServer("etcd");
    const signs = signsOf(
      await open(server().url),
      () => {},
      () => open(other.url),
    );
    expect(await signs).toContain("identity");
  });
});

for (const members of [undefined, 1]) {
  describeServer(
    "mongodb",
    members ? "a MongoDB replica set" : "a standalone MongoDB",
    (server) => {
      testRootsAndQuorum(server);

      test("a collection has an identity once it exists, keeps it through maintenance, and loses it when dropped", async () => {
        const url = await server().freshUrl();
        const [store, db] = [await open(url), clientOf(url).db()];
        expect((await store.term(undefined)).identity).toBeUndefined();
        expect(await signsOf(store, () => db.command({ compact: "graupel", force: true }))).toEqual([]);
        const reload = () => db.dropCollection("graupel").then(() => store.swap("a", undefined, "x"));
        expect(await signsOf(store, reload)).toEqual(["identity"]);
      });

      test("a restart changes the start", async () => {
        expect(await signsOfRestart(server())).toEqual(["start"]);
      });
    },
    { members },
  );
}

describeServer(
  "zookeeper",
  "a ZooKeeper ensemble",
  (server) => {
    testRootsAndQuorum(server);

    test("znodes that are deleted and made again have another identity", async () => {
      const client = zookeeper.createClient(`127.0.0.1:${(await server().leader()).port}`);
      closing(client).connect();
      async function wipe(path = "/graupel") {
        for (const name of await promisify(client.getChildren).call(client, path)) await wipe(`${path}/${name}`);
        await promisify(client.remove).call(client, path, -1);
      }
      expect(await signsOf(await open(server().url), wipe)).toEqual(["identity"]);
    });

    test("all members agree, and an election changes the start", async () => {
      const stores = await Promise.all(server().members.map(({ port }) => open(`zookeeper://127.0.0.1:${port}`)));
      const guards = await Promise.all(stores.map((store) => store.term(undefined).then(guardOf)));
      expect(guards).toEqual([guards[0], guards[0], guards[0]]);
      expect(await signsOfRestart(server())).toEqual(["start"]);
    });
  },
  { members: 3 },
);
