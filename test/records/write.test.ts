// The write rule, for every writer: nothing counts until the store has acknowledged it.

import { describe, expect, test } from "vitest";
import { init } from "../../src/admin/init.ts";
import { openBackfill } from "../../src/backfill/index.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openGenerator } from "../../src/index.ts";
import { update } from "../../src/records/update.ts";
import { Write } from "../../src/records/write.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore, onNextSwap } from "../support/fake-store.ts";
import { open, runOn } from "../support/sequences.ts";

/** From now on each swap that wins is visible, and fails. Returns how to end that, with or without losing them. */
function stopAcknowledging(store) {
  const restore = store.backUp();
  store.faults.swap = (send) => send() && down();
  return ({ vanish }) => {
    if (vanish) restore();
    store.faults.swap = undefined;
  };
}

async function initialized() {
  const store = fakeStore();
  await runOn(store, init({ namespace: "default", neverUsed: true }, systemRuntime));
  return store;
}

const UNAVAILABLE = refusal("STORE_UNAVAILABLE");
const BACKFILL = { name: "old", from: "2024-01-01", to: "2024-01-02" };

describe("on a store that shows writes and acknowledges none", () => {
  test("a generator does not open", async () => {
    const store = await initialized();
    stopAcknowledging(store);
    await expect(openGenerator({ store, timeoutMs: 300 })).rejects.toEqual(UNAVAILABLE);
  });

  test.each([
    ["block", {}, (orders) => orders],
    ["strict", { strict: true }, (orders) => orders],
    ["scoped", {}, (orders) => orders.scope("a")],
  ])("a %s sequence gives no value, and raises no alarm when the writes vanish", async (_, options, counterOf) => {
    const store = fakeStore();
    const orders = await open(store, { ...options, neverUsed: true, timeoutMs: 300 });
    const end = stopAcknowledging(store);
    await expect(counterOf(orders).next()).rejects.toEqual(UNAVAILABLE);
    end({ vanish: true });
    expect(await counterOf(orders).next()).toBeLessThanOrEqual(2n);
    expect(orders.events.filter(({ level }) => level === "alarm")).toEqual([]);
  });

  test("a backfill does not open, and neither does a replay of the entry that it left", async () => {
    const store = await initialized();
    const end = stopAcknowledging(store);
    await expect(openBackfill({ store, ...BACKFILL, timeoutMs: 300 })).rejects.toEqual(UNAVAILABLE);
    await expect(openBackfill({ store, ...BACKFILL, replay: true, timeoutMs: 300 })).rejects.toEqual(UNAVAILABLE);
    end({ vanish: false });
    expect((await openBackfill({ store, ...BACKFILL, replay: true })).status().node).toBe(1008);
  });

  test("init fails, also when it is run again and finds its own settings", async () => {
    const store = fakeStore();
    stopAcknowledging(store);
    for (let runs = 0; runs < 2; runs++) {
      await expect(runOn(store, init({ namespace: "default" }, systemRuntime))).rejects.toEqual(UNAVAILABLE);
    }
  });
});

describe("a write", () => {
  const write = () => new Write("k", undefined, { n: 1 }, systemRuntime);

  test("that landed unseen is made once more, over its own bytes", async () => {
    const [store, ours] = [fakeStore(), write()];
    onNextSwap(store, (send) => send() && down());
    await expect(runOn(store, ours.send())).rejects.toEqual(UNAVAILABLE);
    const { acknowledged } = await runOn(store, ours.send());
    expect(acknowledged.bytes).toBe(store.values.get("k"));
    expect(acknowledged.record).toMatchObject({ n: 1, rev: 2 });
  });

  test("that another wrote over is not ours, though it landed", async () => {
    const [store, ours] = [fakeStore(), write()];
    onNextSwap(store, (send) => send() && store.values.set("k", "theirs") && down());
    await expect(runOn(store, ours.send())).rejects.toEqual(UNAVAILABLE);
    expect(await runOn(store, ours.send())).toEqual({ acknowledged: undefined, found: "theirs" });
  });

  test("gives up on a store that refuses every swap that it makes", async () => {
    const store = fakeStore();
    store.faults.swap = (send) => send() && false;
    await expect(runOn(store, write().send())).rejects.toEqual(refusal("STORE_UNAVAILABLE", /4 times in a row/));
  });
});

test("an update gives up on a record that others never leave alone", async () => {
  const store = fakeStore();
  let rev = 0;
  store.faults.swap = (send, key) => {
    store.values.set(key, `${++rev}`);
    return send();
  };
  const target = { key: "k", known: undefined, parse: (_, bytes) => ({ bytes, record: { rev } }) };
  const updating = runOn(
    store,
    update(target, () => ({}), systemRuntime),
  );
  await expect(updating).rejects.toEqual(refusal("STORE_UNAVAILABLE", /32 times/));
});
