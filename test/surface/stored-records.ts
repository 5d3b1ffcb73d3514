// What a client must make of the records in test/fixtures, on whichever store they are put.
import { expect } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { layouts, openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import values from "../fixtures/v1/values.json" with { type: "json" };
import { refusal } from "../support/errors.ts";

/** When all the records were written. */
export const T = 1_700_000_000_000;

/** Of version 0.1: node 1 crashed with a reserve of 2 s, node 2 closed, and "Fenced" was fenced. */
export async function checkFirstRecords(store) {
  const at = (ms, options) => openGenerator({ store, clock: () => T + ms, timeoutMs: 0, spread: false, ...options });
  await expect(at(2000, { node: 1 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
  await expect(at(0, { node: 2 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
  await expect(at(300_000, { namespace: "Fenced" })).rejects.toEqual(refusal("NODES_EXHAUSTED", /fenced/));
  await using successor = await at(2001, { node: 1 });
  expect(successor.next()).toBe(layouts.default.compose({ time: T + 2001, node: 1 }));
  await using fenced = await at(300_001, { namespace: "Fenced" });
  expect(fenced.layout.fields).toEqual(layouts.twitter.fields);

  await using orders = await openSequence({ store, name: "orders" });
  await using tickets = await openSequence({ store, name: "tickets", strict: true, step: 10 });
  const drawn = [await orders.next(), await tickets.next(), await tickets.scope("salle:é").next()];
  expect(drawn).toEqual([2n ** 60n + 3n, 11n, 21n]);
  await expect(openSequence({ store, name: "halted" })).rejects.toEqual(refusal("STORE_FORGOT"));

  const interval = { store, name: "orders", from: "2021-01-01", to: "2022-01-01" };
  await expect(openBackfill(interval)).rejects.toEqual(refusal("BACKFILL_NAME_USED"));
  const replay = await openBackfill({ ...interval, replay: true });
  expect(values.backfill.map(([time]) => [time, `${replay.at(time)}`])).toEqual(values.backfill);
}

/** Of version 0.2: node 700 is reserved, node 1007 gave a short grant of 4 ticks, and "spares-fenced" was fenced. */
export async function checkAddedRecords(store) {
  const at = (ms, options) => openGenerator({ store, clock: () => T + ms, timeoutMs: 0, spread: false, ...options });
  await expect(at(0, { namespace: "spares", node: 700 })).rejects.toEqual(refusal("INVALID_NODE", /billing/));
  await using onDemand = await at(0, { namespace: "spares", node: 1007, onDemand: true });
  expect(await onDemand.nextAsync()).toBe(layouts.default.compose({ time: T + 4, node: 1007 }));

  await expect(at(61_000, { namespace: "spares-fenced" })).rejects.toEqual(refusal("NODES_EXHAUSTED", /fenced/));
  await using early = await at(61_001, { namespace: "spares-fenced" });
  expect(early.status().onShortGrants).toBe(true);
}
