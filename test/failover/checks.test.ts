// The checks of `npm run failovers` can fail.
import { expect, test } from "vitest";
import { HolderCheck } from "../../chaos/failover/holder-check.ts";
import { RESERVE_MS } from "../../chaos/failover/settings.ts";
import { problemsOf } from "../../chaos/failover/verdict.ts";

/** A holder whose grant ends at 5,000. */
function holder() {
  const entries = [];
  const check = new HolderCheck((entry) => entries.push(entry));
  check.minted({ onShortGrants: false, grantLeftMs: 5000, claims: 1, renewals: 0 }, 0);
  return { check, entries };
}

test.each([
  [4999, 2000, true],
  [4999, 4999 + RESERVE_MS, false],
  [5000, 2000, false],
])("with a margin that ends at %i, a node that is lost at %i was owed: %s", (marginEndMs, lostMs, owed) => {
  const { check, entries } = holder();
  check.saw({ type: "takeover", barredUntil: new Date(marginEndMs + RESERVE_MS).toISOString() }, 1000);
  check.saw({ type: "lost", node: 1 }, lostMs);
  expect(entries).toMatchObject([{ type: "lost", owed }]);
});

test("a row of refusals is noted once, with what was left of the grant", () => {
  const { check, entries } = holder();
  for (const nowMs of [4000, 4100]) check.refused("GRANT_EXPIRED", nowMs);
  expect(entries).toEqual([{ type: "refused", code: "GRANT_EXPIRED", grantLeftMs: 1000 }]);
});

const CLEAN = {
  ...{ failovers: 3, lossy: 3, generators: 9, ids: 9, values: 9, carriedOver: 1, ranOut: 0 },
  ...{ duplicateIds: 0, duplicateValues: 0, halts: 0, skipped: 0, unused: 0 },
  ...{ refusedEarly: [], nodesTaken: [], alarms: [] },
};
const PASSING = {
  takeover: { ...CLEAN, takeovers: 3, writesLost: 9, splits: 0 },
  replicas: { ...CLEAN, takeovers: 0, writesLost: 0, splits: 1 },
};

test.each([
  ["takeover", { duplicateIds: 1 }, /duplicate IDs/],
  ["takeover", { alarms: ["x"] }, /store forgot/],
  ["takeover", { refusedEarly: ["x"] }, /were refused/],
  ["takeover", { nodesTaken: ["x"] }, /lost a node/],
  ["takeover", { lossy: 2 }, /2 of 3 failovers lost/],
  ["takeover", { writesLost: 0 }, /No acknowledged write/],
  ["takeover", { takeovers: 2 }, /led to a takeover/],
  ["takeover", { carriedOver: 0 }, /kept its node/],
  ["replicas", { writesLost: 1 }, /no replica had/],
  ["replicas", { duplicateValues: 1 }, /duplicate sequence values/],
  ["replicas", { takeovers: 1 }, /barred/],
  ["replicas", { skipped: 1 }, /skipped/],
  ["replicas", { halts: 1 }, /halted/],
  ["replicas", { splits: 0 }, /old primary/],
] as const)("a %s run fails on %o alone", (mode, change, problem) => {
  expect([...problemsOf(mode, { ...PASSING[mode], ...change })]).toEqual([expect.stringMatching(problem)]);
});
