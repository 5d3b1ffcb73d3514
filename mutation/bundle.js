// The tests and the instrumented sources as one function, which gives fresh modules each time that it is called.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { build } from "esbuild";

/** Returns how to evaluate a test file, with nothing left from any earlier time but the installed packages. */
export async function bundle(files) {
  const url = pathToFileURL(resolve("package.json")).href;
  const { define } = (await import(new URL("vitest.config.js", url).href)).default;
  const loaders = files.map((file) => `"${file}": () => require("./${file}")`);
  const contents = `require("./test/support/setup.ts"); module.exports = { ${loaders} };`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: resolve() },
    bundle: true,
    write: false,
    platform: "node",
    target: "node20",
    packages: "external",
    define: { ...define, "import.meta.url": JSON.stringify(url) },
    logLevel: "error",
  });
  const evaluate = compileFunction(`"use strict";${outputFiles[0].text}`, ["module", "require"]);
  const vitest = await import("vitest");
  const require = createRequire(url);
  return (file) => {
    const module = {};
    evaluate(module, (name) => (name === "vitest" ? vitest : require(name)));
    module.exports[file]();
  };
}
