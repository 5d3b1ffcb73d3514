// docs/custom-stores.md declares the store's types again, without their comments. This keeps the two alike.
import { expect, test } from "vitest";
import { read, samplesOf } from "../support/pages.ts";

const CONTRACT = ["src/stores/contract.ts", "src/stores/define.ts", "src/testing/conformance.ts"];
const DECLARATION =
  /^(?:export |declare )?(interface (\w+)[\s\S]*?^}|type (\w+).*;|function (\w+)\(.*\): \S+(?=;$| {$))/gm;

/** The interfaces, type aliases and function signatures at the top level of some code, by name. */
function declarationsOf(code: string): Map<string, string> {
  const bare = code.replace(/\/\*\*[\s\S]*?\*\/|\/\/ .*/g, "");
  return new Map(
    [...bare.matchAll(DECLARATION)].map(([, text, ...names]) => [names.join(""), text.replace(/\s+/g, " ")]),
  );
}

const inSource = declarationsOf([...CONTRACT, "src/core/wait.ts"].map(read).join("\n"));
const onPage = declarationsOf(
  samplesOf("docs/custom-stores.md")
    .filter(({ language }) => language === "ts")
    .map(({ code }) => code)
    .join("\n"),
);

test.each([...onPage])("the page declares %s as the source does", (name, declaration) => {
  expect(declaration).toBe(inSource.get(name));
});

test("the page declares every interface of the contract, and the functions that take one", () => {
  const interfaces = CONTRACT.flatMap((file) => read(file).match(/(?<=^export interface )\w+/gm));
  expect([...interfaces, "defineStore", "storeConformance"].filter((name) => !onPage.has(name))).toEqual([]);
});
