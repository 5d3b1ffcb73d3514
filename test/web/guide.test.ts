import { expect, test } from "vitest";
import { advise } from "../../web/guide.ts";
import { read } from "../support/pages.ts";
import { everyCase } from "./answers.ts";

const namesWhere = (holds) => [...new Set(everyCase.filter(holds).map((answers) => advise(answers).name))].sort();

test("it never advises a store to those who have none, or 128 bits for a BIGINT", () => {
  for (const answers of everyCase.filter(({ store }) => store === "no"))
    expect(advise(answers).code).not.toMatch(/store|DATABASE_URL/);
  expect(
    namesWhere(({ width }) => width === "bigint").filter((name) => !/Snowflake|sequence|counter|clock/.test(name)),
  ).toEqual([]);
});

test("a team that has a store, and room for 128 bits, is still not sold a Snowflake", () => {
  const plain = ({ width, order, time, stack }) =>
    width === "any" && order === "time" && time === "shown" && stack !== "dense";
  expect(namesWhere(plain)).toEqual(["TypeID", "ULID", "UUIDv7"]);
});

test("a serverless function is never given a node number, a lease or a block to keep", () => {
  const names = namesWhere(({ store, width }) => store === "serverless" && width === "bigint");
  expect(names.filter((name) => /Snowflake|Block/.test(name))).toEqual(["On-demand Snowflake"]);
});

test("whoever needs numbers with no gaps gets the gapless counter, or is told to number them on a server", () => {
  expect(namesWhere(({ order, store }) => order === "gapless" && store !== "no")).toEqual(["Gapless counter"]);
  for (const answers of everyCase.filter(({ order, store }) => order === "gapless" && store === "no"))
    expect(advise(answers).caveats.join()).toContain("when it reaches a server");
});

test("every sequence is advised with the way out of its gaps", () => {
  const warned = (answers) => advise(answers).caveats.some((caveat) => caveat.includes("use the gapless counter"));
  expect(namesWhere((answers) => !warned(answers)).filter((name) => name.includes("sequence"))).toEqual([]);
});

test("whoever must hide the time gets a random ID, or is told what else to do", () => {
  const warned = (answers) => advise(answers).caveats.some((caveat) => /token|shows its time/.test(caveat));
  expect(namesWhere((answers) => answers.time === "hidden" && !warned(answers))).toEqual(["NanoID", "UUIDv4"]);
});

test("the docs advise the same kinds of ID", () => {
  const page = read("docs/choosing.md").toLowerCase();
  expect(namesWhere(() => true).filter((name) => !page.includes(name.toLowerCase()))).toEqual([]);
});
