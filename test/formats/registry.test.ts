import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MAKERS } from "../../src/formats/registry.ts";
import { BIN } from "../support/paths.ts";
import { tempDirectory } from "../support/temp.ts";

const node = (...args) => execFileSync(process.execPath, args, { encoding: "utf8" });

/** The files of the formats that the built CLI loads. The bundler marks each source file's code with its path. */
function formatsLoadedBy(...args) {
  const script = `process.on("exit", () => console.log(JSON.stringify(Object.keys(require.cache))));
    require(process.argv[1]);`;
  const files = JSON.parse(
    node("-e", script, BIN, ...args)
      .trim()
      .split("\n")
      .at(-1),
  );
  return files.flatMap((file) => readFileSync(file, "utf8").match(/(?<=#region src\/formats\/).*/g) ?? []);
}

test("graupel next loads the formats only when one is asked for", () => {
  expect(formatsLoadedBy("next", "--store", tempDirectory(), "--create")).toEqual([]);
  expect(formatsLoadedBy("next", "--format", "ulid")).toContain("registry.ts");
});

test.each(["next --help", "next -n 2 -h", "help next"])("graupel %s names every format", (line) => {
  const help = node(BIN, ...line.split(" ")).replace(/\s+/g, " ");
  expect(help).toContain(MAKERS.map(({ name }) => name).join(", "));
  expect(help).toContain("--prefix <prefix> the prefix of a typeid");
});
