import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";

test.each(["boundary", "entity", "mask", "metrics"])("graupel/%s needs no node: module and no dependency", (entry) => {
  // On a neutral platform, a node: import fails the build.
  const { metafile } = buildSync({
    stdin: { contents: `export * from "graupel/${entry}";`, resolveDir: root },
    absWorkingDir: root,
    bundle: true,
    platform: "neutral",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((input) => !input.startsWith("dist/"))).toEqual(["<stdin>"]);
});
