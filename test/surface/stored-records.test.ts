// What users have stored in a database, with each release. Every later one must open it, so test/fixtures is never edited.
import { join } from "node:path";
import { createClient } from "redis";
import { describe, expect, test } from "vitest";
import { nodes, reserveNode, resume } from "../../src/admin/index.ts";
import { layouts, openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import moreOfFirst from "../fixtures/v1/more-records.json" with { type: "json" };
import first from "../fixtures/v1/records.json" with { type: "json" };
import added from "../fixtures/v1-added-in-0.2/records.json" with { type: "json" };
import afterFailover from "../fixtures/v1-added-in-0.2/records-after-failover.json" with { type: "json" };
import ranges from "../fixtures/v1-added-in-0.3/ranges.json" with { type: "json" };
import addedLater from "../fixtures/v1-added-in-0.3/records.json" with { type: "json" };
import renewed from "../fixtures/v1-added-in-0.3/renewed.json" with { type: "json" };
import { refusal } from "../support/errors.ts";
import { fleet } from "../support/fleet.ts";
import { read } from "../support/pages.ts";
import { describeServer } from "../support/servers/suite.ts";
import { namespace, session } from "../support/sql-minting.ts";
import { libsql, storeOn } from "../support/sql-queries.ts";
import { withParameters } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";
import { pass } from "../support/time.ts";
import { SEEDERS, seedSqlite } from "./seeders.ts";
import { checkAddedRecords, checkFirstRecords, T } from "./stored-records.ts";

const records = { ...first, ...added };
const timeAt = (ms) => new Date(T + ms).toISOString();

async function checkRecords(store) {
  await checkFirstRecords(store);
  await checkAddedRecords(store);
}

/** What a server holds beside its records. */
const MORE_TESTS = {
  postgres(server) {
    test("graupel_next_id() is installed again over that of version 0.2, and its IDs go on rising", async () => {
      const database = await session(await server().freshUrl());
      await database.column(read("test/fixtures/v1-added-in-0.2/minting.sql"));
      await database.next();
      // An hour ahead, so that the clock alone cannot make the next ID larger.
      await database.column(
        "SELECT setval('graupel_id_offset', last_value + 3600000 * 4096::bigint) FROM graupel_id_offset",
      );
      const before = await database.next();
      await database.column(await (await namespace()).sql("--node 700"));
      expect(await database.next()).toBeGreaterThan(before);
    });
  },
  redis(server) {
    test("a location that version 0.2 closed stays closed", async () => {
      const client = await createClient({ url: server().url }).connect();
      await client.zAdd("closed:values", { score: 0, value: "graupel uses prefix shop:closed in database 3" });
      await client.close();
      const store = withParameters(server().url, { prefix: "closed", timeoutMs: 60_000 });
      await expect(openGenerator({ store, create: true })).rejects.toEqual(refusal("STORE_DAMAGED", /shop:closed/));
    });
  },
};

for (const [kind, seed] of Object.entries(SEEDERS)) {
  describeServer(kind, kind, (server) => {
    test("its records open", async () => {
      await seed(server().url, records);
      await checkRecords(withParameters(server().url, { timeoutMs: 60_000 }));
    });
    MORE_TESTS[kind]?.(server);
  });
}

test("the records of SQLite open", async () => {
  const driver = libsql(`file:${join(tempDirectory(), "ids.db")}`);
  await seedSqlite(driver, records);
  await checkRecords(storeOn(driver));
});

/** A store at time T that holds these records, in the term that they name. */
function holding(fixture, server = {}) {
  const stores = fleet({}, { id: "2", ...server });
  for (const [key, value] of Object.entries(fixture)) stores.overwrite(key, value);
  return { ...stores, ...stores.link() };
}

describe("what version 0.1 stored", () => {
  test("has the last of its nodes as a spare one, which gives short grants", async () => {
    const { open } = holding(moreOfFirst);
    await pass(300_001);
    const { ids } = await open({ namespace: "full", onDemand: true });
    expect(layouts.default.decode(await ids.nextAsync()).node).toBe(7);
  });

  test("keeps an on-demand generator off a spare node that it leased", async () => {
    const { ids } = await holding(moreOfFirst).open({ namespace: "spare-held", onDemand: true });
    expect(layouts.default.decode(await ids.nextAsync()).node).toBeLessThan(7);
  });

  test("allows no fallback on a spare node that it leased", async () => {
    const opening = holding(moreOfFirst).open({ namespace: "full", timeoutMs: 0 });
    await expect(opening).rejects.toEqual(refusal("NODES_EXHAUSTED"));
  });

  test("bars the spare nodes as long as the others, where its fence copied an earlier spare floor", async () => {
    const { open, store } = holding(moreOfFirst);
    const floor = timeAt(360_001);
    expect(await nodes({ store, namespace: "refenced" })).toMatchObject({ floor, spareFloor: floor });
    await pass(360_000);
    await expect(open({ namespace: "refenced", timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
  });

  test("has kept a reserved node through its fence and its init", async () => {
    const { open, store } = holding(moreOfFirst);
    expect((await nodes({ store, namespace: "reserved" })).reservedNodes).toMatchObject([
      { node: 1, name: "billing", from: "2020-01-01T00:00:00.000Z", complete: true },
    ]);
    await expect(open({ namespace: "reserved", node: 1 })).rejects.toEqual(refusal("INVALID_NODE", /billing/));
  });

  test.each([
    ["blocks", "where their blocks were handed back", { eu: 6n }, 4n],
    ["fenced", "above their fence", { old: 5001n, new: 5001n }, 5001n],
  ])("lets the sequence %j and its scopes go on %s", async (name, _, scopes, value) => {
    await using sequence = await openSequence({ store: holding(moreOfFirst).store, namespace: "counters", name });
    expect(await sequence.next()).toBe(value);
    for (const [scope, next] of Object.entries(scopes)) expect(await sequence.scope(scope).next()).toBe(next);
  });
});

test("what version 0.2 noted for people is shown", async () => {
  const { store } = holding(added);
  expect(await nodes({ store, namespace: "spares" })).toMatchObject({
    spare: { first: 1006, last: 1007 },
    reservedNodes: [{ node: 700, name: "billing", complete: true }],
    nodes: [
      { node: 1, claimedAt: timeAt(0), maxLagMs: 3_600_000 },
      { node: 2, closedAt: timeAt(0) },
      { node: 1007, short: "on-demand" },
    ],
  });
  expect((await nodes({ store, namespace: "spares-fenced" })).nodes).toMatchObject([{ node: 3, fenced: true }]);
});

describe("a takeover that version 0.2 recorded", () => {
  test("bars the spare nodes for its margin and a second, and the others for longer", async () => {
    const { open } = holding(afterFailover);
    await pass(6000);
    await expect(open({ timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
    await pass(1);
    const { ids } = await open({ timeoutMs: 0 });
    expect(layouts.default.decode(ids.next()).node).toBeGreaterThanOrEqual(1000);
  });

  test("makes no sequence skip twice, and halts the one that asked for that and was not fenced", async () => {
    const { store } = holding(afterFailover);
    const open = (name) => openSequence({ store, name, strict: true, onEvent() {} });
    const skipped = await open("skipped");
    expect(await skipped.next()).toBe(505n);
    expect(await skipped.scope("a").next()).toBe(503n);
    expect(await (await open("fenced")).next()).toBe(9001n);
    await expect(open("halts").then((halts) => halts.next())).rejects.toEqual(refusal("STORE_FORGOT"));
  });

  test("is not made where the settings say that a failover loses nothing", async () => {
    const { open, shared } = holding(afterFailover);
    const { ids } = await open({ namespace: "lossless", timeoutMs: 0 });
    expect(ids.status().onShortGrants).toBe(false);
    expect(shared.replicasAsked).toContain(1);
  });
});

describe("what version 0.3 recorded", () => {
  const SERVER = { identity: "restored", start: "first" };

  /** The next value of a sequence, and of its scope. */
  async function draw(store, namespace, name) {
    await using sequence = await openSequence({ store, namespace, name, timeoutMs: 0, onEvent() {} });
    const drawing = sequence.next().then(async (value) => [value, await sequence.scope("a").next()]);
    return (await Promise.all([drawing, pass(10)]))[0];
  }

  test("keeps a halted namespace halted until it is resumed", async () => {
    const { store } = holding(addedLater, SERVER);
    await expect(draw(store, "halted", "orders")).rejects.toEqual(refusal("STORE_FORGOT", /failed over.*resume/));
    await resume({ store, namespace: "halted", skip: 10 });
    expect(await draw(store, "halted", "orders")).toEqual([12n, 12n]);
  });

  test.each([
    ["orders", "has applied the skip", [5003n, 5003n]],
    ["fenced", "was fenced in place of the skip", [9001n, 9001n]],
    ["idle", "is owed that skip and one of version 0.2", [105_002n, 6002n]],
    ["new", "has no record", [5001n, 5001n]],
  ])("lets the sequence %j go on, which %s", async (name, _, values) => {
    expect(await draw(holding(addedLater, SERVER).store, "resumed", name)).toEqual(values);
  });

  test("makes the next skip count from before a close handed values back", async () => {
    const { store } = holding(addedLater, SERVER);
    await resume({ store, namespace: "resumed", skip: 1 });
    expect(await draw(store, "resumed", "orders")).toEqual([5103n, 5013n]);
  });

  test.each([
    ["identity", "STORE_FORGOT"],
    ["start", "STORE_UNAVAILABLE"],
  ])("shows that the server's %s has changed", async (fact, code) => {
    const { store } = holding(addedLater, { ...SERVER, [fact]: "other" });
    await expect(draw(store, "resumed", "orders")).rejects.toEqual(refusal(code));
  });

  test("grants nothing until a new namespace's wait is over", async () => {
    const { open } = holding(addedLater, SERVER);
    await pass(3000);
    await expect(open({ namespace: "starting", timeoutMs: 0 })).rejects.toMatchObject({ retryable: true });
    await pass(1);
    expect((await open({ namespace: "starting", timeoutMs: 0 })).ids.status().onShortGrants).toBe(false);
  });

  test("dates a wait anew that nobody has yet found in the store", async () => {
    const { open } = holding(addedLater, SERVER);
    await pass(60_000);
    await expect(open({ namespace: "stalled", timeoutMs: 0 })).rejects.toMatchObject({ retryAfterMs: 3001 });
  });

  test("keeps a range reserved, another released above its floor, and a pinned holder on its node", async () => {
    const { open, store } = holding(ranges, { ...SERVER, id: "1" });
    const at = (node) => open({ namespace: "ranges", node, timeoutMs: 0 });
    await expect(at(3)).rejects.toEqual(refusal("INVALID_NODE", /europe/));
    await expect(at(5)).rejects.toEqual(refusal("NODES_EXHAUSTED"));
    await pass(1);
    expect((await at(5)).ids.status().node).toBe(5);
    expect((await nodes({ store, namespace: "ranges" })).releases).toMatchObject([{ node: 4, last: 5, name: "old" }]);
    const reserving = reserveNode({ store, namespace: "ranges", name: "asia", node: 0, last: 1 });
    await expect(reserving).rejects.toEqual(refusal("NODES_EXHAUSTED", /pinned/));
  });

  test("tells when a holder was last heard from", async () => {
    const { store } = holding(renewed, SERVER);
    expect((await nodes({ store, namespace: "renewed" })).nodes).toMatchObject([{ renewedAt: timeAt(0) }]);
  });

  test("takes a server's first term for no failover, where there had been none to record", async () => {
    expect(await draw(holding(addedLater, SERVER).store, "no-term", "orders")).toEqual([1n, 1n]);
  });
});

test("the fixtures have every field that the internals page lists", () => {
  const table = read("docs/internals.md").match(/^\| `NAMESPACE\/.*/gm);
  const fields = table.flatMap((row) => row.match(/(?<=`)\w+(?=`)/g));
  const stored =
    Object.values({ ...records, ...afterFailover, ...addedLater, ...ranges, ...renewed }).join() +
    Object.values(first).join();
  expect(fields.filter((field) => !stored.includes(`"${field}"`))).toEqual([]);
});
