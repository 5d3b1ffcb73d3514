import { expect, test } from "vitest";
import { listNodes, nodesThatFencesRead, parseNode } from "../../src/lease/node-record.ts";
import { runSync } from "../../src/records/run.ts";
import { refusal } from "../support/errors.ts";

const bytesOf = (fields) =>
  JSON.stringify({ v: 1, rev: 1, nonce: "n", state: "held", from: 5, frontier: 9, grant: "g", owner: null, ...fields });

const list = (values) => {
  const entries = Object.entries(values).map(([name, value]) => ({ key: `default/node/${name}`, value }));
  return runSync(
    listNodes("default", () => true),
    { list: () => entries },
  );
};

test.each([
  { state: "free" },
  { from: -1 },
  { frontier: 3 },
  { grant: 7 },
  { owner: { host: "a" } },
  { owner: { pid: 1 } },
])("a node record with %o is damaged", (fields) => {
  expect(() => parseNode("key", bytesOf(fields))).toThrow(refusal("STORE_DAMAGED"));
});

test.each(["07", "7.0", "-7"])("a key that ends in %s is the record of no node", (name) => {
  const { readable, unreadable } = list({ [name]: bytesOf() });
  expect(readable.size).toBe(0);
  expect(unreadable).toMatchObject([{ node: undefined }]);
});

test("the records of some nodes leave out all others, readable or not", () => {
  const records = list({ 1: bytesOf(), 2: "{", 3: bytesOf(), 4: "{", notes: "" }).of((node) => !(node > 2));
  expect([...records.readable.keys()]).toEqual([1]);
  expect(records.unreadable).toMatchObject([{ node: 2 }]);
});

test.each([
  [20, 20],
  [100_000, 8201],
])("of the nodes 10 to %i, a fence reads those up to %i one by one", (last, lastRead) => {
  expect(nodesThatFencesRead({ first: 10, last })).toEqual({ first: 10, last: lastRead });
});
