// A layout with a generation field goes on after a large step back of the clock, but only inside the grant.

import { expect, onTestFinished, test, vi } from "vitest";
import { defineLayout, openGenerator } from "../../src/index.ts";
import { manualClock } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";

const layout = defineLayout({ epoch: "2020-01-01", fields: { time: 41, generation: 1, node: 4, sequence: 4 } });

test("a step back of the clock does not let a generator mint in ticks that it knows to be another's", async () => {
  const store = fakeStore();
  const clock = manualClock();
  const events = [];
  async function open(options) {
    const usual = { store, layout, clock, create: true, neverUsed: true, node: 1, reserveMs: 10_000 };
    const ids = await openGenerator({ ...usual, ...options });
    onTestFinished(() => ids.close());
    return ids;
  }
  const ids = await open({ onEvent: (event) => events.push(event) });
  clock.advance(5000);
  ids.next();

  // The store forgets the grant and gives its ticks to another. The renewal that this call asks for finds that out.
  store.values.delete("default/node/1");
  await open({});
  clock.advance(6000);
  ids.tryNext();
  await vi.waitUntil(() => events.some(({ grantDropped }) => grantDropped), { interval: 1 });

  // This is 3 s before the last ID, on a tick that the second generation has not used.
  clock.advance(-9000);
  expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED"));
});
