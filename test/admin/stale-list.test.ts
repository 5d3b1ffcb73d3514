// The contract lets `list` be stale. Here a fence's list shows nothing at all.

import { afterEach, expect, test, vi } from "vitest";
import { fenceNamespace } from "../../src/admin/fence.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore } from "../support/fake-store.ts";
import { fleet } from "../support/fleet.ts";
import { fence, open, runOn } from "../support/sequences.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const blind = (store) => ({ ...store, list: async () => [] });

test.each([
  ["default", 7],
  ["sonyflake", 8191],
  ["sonyflake", 8192],
])("on the %s layout, the restored holder of node %i cannot renew across a forgotten grant", async (layout, node) => {
  const { open, link, backUp } = fleet({ layout, node, reserveMs: 1000 });
  const restored = await open();
  restored.faults.all = down;
  const restore = backUp();
  await pass(1020);
  const forgotten = await open();
  forgotten.faults.all = down;
  restore();
  const request = { namespace: "default", shape: undefined, marginMs: 0 };
  await runOn(blind(link().store), fenceNamespace(request, systemRuntime));
  restored.faults.all = undefined;
  await pass(999);
  expect(restored.types()).toContain("lost");
  expect(forgotten.ids.next()).toBeGreaterThan(0n);
  expect(() => restored.ids.next()).toThrow(refusal("GRANT_EXPIRED"));
});

test("a scope's client does not go on from its own restored record", async () => {
  const store = fakeStore();
  const [restored, forgotten] = [await open(store, { strict: true }), await open(store)];
  await restored.scope("a").next();
  const restore = store.backUp();
  await forgotten.scope("a").nextMany(9);
  restore();
  await fence(blind(store), 10n);
  expect(await restored.scope("a").next()).toBe(11n);
});
