import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { filesUnder, read } from "../support/pages.ts";

/** As docs/internals.md draws it. A folder may import from the rows below its own. */
const ROWS = [
  ["cli"],
  ["server"],
  ["integrations"],
  ["admin", "client", "entity", "index.ts", "testing"],
  ["portable.ts"],
  ["snowflake", "sequence", "backfill"],
  ["lease"],
  ["namespace", "inspect"],
  ["records", "mask", "host"],
  ["layout", "stores", "formats", "clocks"],
  ["core"],
];

const folderOf = (file) => relative("src", file).split("/")[0];
const rowOf = (file) => ROWS.findIndex((row) => row.includes(folderOf(file)));
const importsUnder = (folder) =>
  [...filesUnder(folder, ".ts"), ...filesUnder(folder, ".js")].flatMap((file) =>
    [...read(file).matchAll(/(?:from |import[ (])"(\.[^"]+)"/g)].map(([, path]) => [file, join(dirname(file), path)]),
  );
const imports = importsUnder("src");

test("imports point one way", () => {
  expect(imports.flat().filter((file) => rowOf(file) < 0)).toEqual([]);
  expect(imports.filter(([from, to]) => folderOf(from) !== folderOf(to) && rowOf(from) >= rowOf(to))).toEqual([]);
});

test("the protocol knows the store's contract, and no adapter", () => {
  const fromProtocol = imports.filter(([from]) => ["lease", "namespace", "records"].includes(folderOf(from)));
  const stores = new Set(fromProtocol.map(([, to]) => to).filter((to) => folderOf(to) === "stores"));
  expect([...stores].sort()).toEqual(["src/stores/contract.ts", "src/stores/use.ts", "src/stores/wrapper.ts"]);
});

test("of test/, a file imports only from its own folder, the shared helpers and the fixtures", () => {
  const testFolderOf = (file) => /^test\/([^/]+)\//.exec(file)?.[1];
  const mayImport = (from, to) => [undefined, "support", "fixtures", testFolderOf(from)].includes(testFolderOf(to));
  const all = ["test", "bench", "chaos", "sim", "model"].flatMap(importsUnder);
  expect(all.filter(([from, to]) => !mayImport(from, to))).toEqual([]);
});

test("no file of src/ imports itself by way of others", () => {
  // A file that imports nothing, or that nothing imports, is in no circle. Dropping such files leaves the circles.
  let left = imports;
  for (let before = 0; left.length !== before; ) {
    const [importers, imported] = [new Set(left.map(([from]) => from)), new Set(left.map(([, to]) => to))];
    before = left.length;
    left = left.filter(([from, to]) => imported.has(from) && importers.has(to));
  }
  expect(left.map((pair) => pair.join(" imports "))).toEqual([]);
});
