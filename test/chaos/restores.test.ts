// The checks of `npm run restores` can fail.
import { expect, test } from "vitest";
import { signOf } from "../../chaos/restore/losses.ts";
import { tableOf } from "../../chaos/restore/report.ts";
import { type Outcome, problemsOf } from "../../chaos/restore/verdict.ts";

const CLEAN: Outcome = {
  ...{ store: "postgres", loss: "dump", sign: "new identity", markerLost: true, tookOver: true, starvedMs: 0 },
  ...{ ids: 9, values: 9, ticksUsedTwice: 0, repeatedIds: 0, repeatedValues: 0, refusals: [] },
};
const UNSEEN: Outcome = { ...CLEAN, store: "redis", sign: "none", ticksUsedTwice: 7, repeatedValues: 5 };

test.each<[Partial<Outcome>, RegExp]>([
  [{ ticksUsedTwice: 1 }, /ticks were used twice/],
  [{ repeatedIds: 1 }, /IDs were repeated/],
  [{ repeatedValues: 1 }, /values were repeated/],
  [{ refusals: ["x"] }, /were refused/],
  [{ markerLost: false }, /was not lost/],
  [{ tookOver: false }, /No worker took over/],
  [{ values: 0 }, /gave nothing/],
  [{ sign: "none" }, /showed no sign/],
  [{ store: "etcd", sign: "new start", ticksUsedTwice: 1 }, /ticks were used twice/],
])("a round fails on %o alone", (change, problem) => {
  expect([...problemsOf({ ...CLEAN, ...change })]).toEqual([expect.stringMatching(problem)]);
});

test("repeats after a loss that the store cannot show do not fail the run", () => {
  expect([...problemsOf(UNSEEN)]).toEqual([]);
});

test("the table counts losses with no sign apart", () => {
  const totals = tableOf([CLEAN, UNSEEN, CLEAN]).match(/^\| all .*/gm);
  expect(totals).toEqual([
    "| all with a sign |  |  | 2 | 18 | 18 | 0 | 0 | 0 | 0 |",
    "| all with no sign |  |  | 1 | 9 | 9 | 7 | 0 | 5 | 0 |",
  ]);
});

test.each([
  ["wipe", {}, "new namespace"],
  ["dump", { identity: "b", start: "b" }, "new identity"],
  ["dump", { id: "b", continues: false }, "new term"],
  ["dump", { start: "b" }, "new start"],
  ["dump", {}, "none"],
] as const)("a %s that changes %o shows: %s", (loss, change, sign) => {
  const before = { id: "a", nowMs: 0, continues: true, volatile: false, identity: "a", start: "a" };
  expect(signOf(loss, before, { ...before, nowMs: 1, ...change })).toBe(sign);
});
