import { writeFileSync } from "node:fs";
import { defineConfig } from "tsdown";
import manifest from "./package.json" with { type: "json" };
import { buildPage } from "./web/build.js";

// package.json is the one list of entries: dist/x/y.js is built from src/x/y.ts.
const built = JSON.stringify([manifest.exports, manifest.bin]).matchAll(/dist\/([\w/-]+)\.cjs/g);
const entry = Object.fromEntries([...built].map(([, name]) => [name, `src/${name}.ts`]));

const page = buildPage();
const constants = (format) => ({
  define: { GRAUPEL_VERSION: JSON.stringify(manifest.version), GRAUPEL_FORMAT: JSON.stringify(format), ...page.define },
});

// The CLI is CommonJS, and each file that it loads shows in its start-up time.
const groups = [
  { name: "core", test: /src.core.\w+\.ts$/, priority: 1 },
  {
    name: "generator",
    test: /src.(?:layout|records|namespace|lease|snowflake).[\w-]+\.ts$|src.stores.(?:contract|embedded|use)\.ts$/,
  },
];
const FEW_FILES = { codeSplitting: { groups } };

export default defineConfig({
  entry,
  format: { esm: constants("esm"), cjs: constants("cjs") },
  platform: "neutral",
  target: "es2022",
  deps: { neverBundle: [/^node:/] },
  dts: true,
  // So that CommonJS loads lazily by require: default Jest has no import().
  outputOptions: (options, format) => ({ ...options, dynamicImportInCjs: false, ...(format === "cjs" && FEW_FILES) }),
  hooks: { "build:done": ({ options }) => writeFileSync(`${options.outDir}/page.html`, page.html) },
  logLevel: "warn",
});
