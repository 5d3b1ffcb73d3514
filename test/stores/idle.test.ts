// How long a store keeps an idle connection depends on who uses it.
import { expect, test } from "vitest";
import { networkStore } from "../../src/stores/network/store.ts";
import { fakeServer } from "../support/fake-store.ts";
import { openWatched } from "../support/operator.ts";
import { open as openSequence } from "../support/sequences.ts";
import { fakeTimers, pass } from "../support/time.ts";

/** A store, and each connection that it has dialled. */
function setUp(adapter = {}) {
  fakeTimers();
  const server = fakeServer({ term: { continues: true }, tellsTime: true, instant: true });
  const dialled = [];
  async function dial(lifetime) {
    dialled.push(lifetime);
    return server.connect();
  }
  const settings = { title: "The server", timeoutMs: 3000, allowDataLoss: false };
  const store = networkStore(settings, { errorRules: [], callsPerConnection: 8, dial, ...adapter });
  const generator = async (onDemand) => (await openWatched({ store, create: true, neverUsed: true, onDemand })).ids;
  return { store, generator, dialled, held: () => dialled.filter(({ open }) => open).length };
}

test("an on-demand generator opens and takes a grant on one connection, and closes it at once", async () => {
  const { generator, dialled } = setUp();
  const ids = await generator(true);
  for (const grants of [1, 2]) {
    await ids.nextAsync();
    await pass(1);
    expect(dialled).toMatchObject(Array(grants).fill({ open: false, onDemand: true }));
    await pass(3000);
  }
});

test("a busy on-demand store keeps its connection, and holds none a second after its last call", async () => {
  const { store, generator, dialled, held } = setUp();
  await generator(true);
  for (let calls = 0; calls < 20; calls++) await pass(400).then(() => store.get("a"));
  expect(dialled).toHaveLength(2);
  await pass(999);
  expect(held()).toBe(0);
});

test.each([
  ["a leased generator", ({ generator }) => generator(false)],
  ["a sequence", ({ store }) => openSequence(store)],
])("%s beside it keeps one connection, which goes when that closes", async (_, openOther) => {
  const setting = setUp();
  const { generator, dialled, held } = setting;
  const ids = await generator(true);
  const other = await openOther(setting);
  for (let calls = 0; calls < 10; calls++) await pass(10_000).then(() => ids.nextAsync());
  // The first was opened for the on-demand generator alone, so the server would have ended it.
  expect(dialled).toMatchObject([{ open: false }, { open: true, onDemand: false }]);
  await other.close();
  await pass(999);
  expect(held()).toBe(0);
});

test("a store that is used directly keeps its connection for a minute, once its on-demand generator has closed", async () => {
  const { store, generator, held } = setUp();
  const ids = await generator(true);
  await Promise.all([ids.close(), ids.close(), pass(1)]);
  await store.get("a");
  await pass(59_000);
  expect(held()).toBe(1);
  await pass(1000);
  expect(held()).toBe(0);
});

test("a store on the application's own client does not start afresh for each grant", async () => {
  const { generator, dialled } = setUp({ ownsNoSocket: true });
  const ids = await generator(true);
  await pass(3000).then(() => ids.nextAsync());
  expect(dialled).toHaveLength(1);
});
