import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { countTooOld } from "../../chaos/age.ts";
import { findDuplicates } from "../../chaos/duplicates.ts";
import { countInversions, countOutOfOrder } from "../../chaos/order.ts";
import { openValueLog } from "../../chaos/value-log.ts";
import { tempDirectory } from "../support/temp.ts";

function logsOf(...contents) {
  const directory = tempDirectory();
  return contents.map((values, index) => {
    const log = openValueLog(join(directory, `${index}`));
    log.append(BigUint64Array.from(values));
    log.close();
    return join(directory, `${index}`);
  });
}

test("the count of duplicates is that of a plain set, whichever half of a value differs", () => {
  const half = fc.constantFrom(0n, 1n, 2n ** 31n, 2n ** 32n - 1n);
  const value = fc.tuple(half, half).map(([high, low]) => (high << 32n) | low);
  fc.assert(
    fc.property(fc.array(fc.array(value), { maxLength: 3 }), (contents) => {
      const all = contents.flat();
      const found = findDuplicates(logsOf(...contents), tempDirectory());
      expect(found).toMatchObject({ values: all.length, duplicates: all.length - new Set(all).size });
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("one repeat among millions, over several buckets, is found and traced to its logs", () => {
  const run = (first) => new BigUint64Array(1_200_000).map((_, index) => first + BigInt(index));
  const repeat = 2n ** 62n + 1_199_999n;
  const logs = logsOf(run(2n ** 62n), run(1n), [repeat]);
  const scratch = tempDirectory();
  expect(findDuplicates(logs, scratch)).toEqual({
    values: 2_400_001,
    duplicates: 1,
    examples: new Map([[repeat, [logs[0], logs[2]]]]),
  });
  expect(readdirSync(scratch)).toEqual([]);
});

test("a value that a kill tore is left out, and those before it count", () => {
  const logs = logsOf([7n, 8n], [8n]);
  appendFileSync(logs[0], Buffer.of(8, 0, 0));
  expect(findDuplicates(logs, tempDirectory())).toMatchObject({ values: 3, duplicates: 1 });
});

test("values must rise within a log, but not from one to the next", () => {
  expect(countOutOfOrder(logsOf([5n, 6n], [1n, 2n]))).toBe(0);
  expect(countOutOfOrder(logsOf([5n, 5n, 6n, 4n]))).toBe(2);
});

test.each([
  ["in that call", [2n, 3n], 0],
  ["in a later call", [0n, 1n], 1],
  ["before its alarm", [3n, 3n], 1],
])("a fall is excused only in the call that follows its alarm: one %s", (_, alarm, outOfOrder) => {
  const logs = logsOf([5n, 6n, 1n, 2n]);
  appendFileSync(`${logs[0]}.falls`, BigUint64Array.from(alarm));
  expect(countOutOfOrder(logs)).toBe(outOfOrder);
});

test("an alarm excuses only one fall", () => {
  const logs = logsOf([5n, 4n, 3n]);
  appendFileSync(`${logs[0]}.falls`, BigUint64Array.of(1n, 2n));
  expect(countOutOfOrder(logs)).toBe(1);
});

test("an ID is too old by a millisecond, unless the clock was stepped during its call", () => {
  const draw = { idMs: 99n, oldestAllowedMs: 100n, began: 10n, returned: 20n };
  expect(countTooOld([{ ...draw, idMs: 100n }], [])).toBe(0);
  expect(countTooOld([draw], [{ began: 5n, returned: 9n }])).toBe(1);
  expect(countTooOld([draw], [{ began: 21n, returned: 22n }])).toBe(1);
  expect(countTooOld([draw], [{ began: 19n, returned: 22n }])).toBe(0);
});

test("strict calls may get their values in any order only while they overlap", () => {
  const first = { value: 2n, began: 10n, returned: 20n };
  expect(countInversions([first, { value: 1n, began: 19n, returned: 30n }])).toBe(0);
  expect(countInversions([first, { value: 3n, began: 21n, returned: 30n }])).toBe(0);
  expect(countInversions([first, { value: 1n, began: 21n, returned: 30n }])).toBe(1);
});
