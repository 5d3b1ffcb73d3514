import { writeFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { esmExternalRequirePlugin } from "rolldown/plugins";
import { defineConfig } from "tsdown";
import manifest from "./package.json" with { type: "json" };
import { noticesOf } from "./scripts/notices.js";
import { buildPage } from "./web/build.js";

/** package.json is the one list of entries: dist/x/y.js is built from src/x/y.ts. */
function entriesOf(...fields) {
  const built = JSON.stringify(fields).matchAll(/dist\/([\w/-]+)\.cjs/g);
  return Object.fromEntries([...built].map(([, name]) => [name, `src/${name}.ts`]));
}

/** These libraries are copied into dist, so that graupel installs as one package. */
const BUNDLED = ["@exodus/bytes", "@noble/ciphers", "@noble/hashes", "commander", "csv-parse", "luxon", "prom-client"];
const BUILTINS = [/^node:/, ...builtinModules];

// prom-client needs these only for its summaries and its default metrics. The sidecar uses neither, and they add 140 kB.
const leaveOutUnused = {
  name: "leave-out-unused",
  resolveId: { order: "pre", filter: { id: /^(?:@opentelemetry\/api|tdigest)$/ }, handler: () => "\0unused" },
  load: { filter: { id: /^\0unused$/ }, handler: () => "module.exports = {};" },
};

// The user's runtime or bundler picks the ciphers, by the conditions under "imports" in package.json.
const ciphersByRuntime = {
  name: "ciphers-by-runtime",
  resolveId: { order: "pre", filter: { id: /^\.\/ciphers\.ts$/ }, handler: () => ({ id: "#ciphers", external: true }) },
};

// A driver's `import()` must stay directly inside its `try`, and in CommonJS it would be moved into a callback.
const requireDrivers = {
  name: "require-drivers",
  transform: {
    filter: { id: /network.drivers\.ts$/ },
    handler: (code) => code.replaceAll('await import("', 'require("'),
  },
};

// The CLI is CommonJS, and each file that it loads shows in its start-up time.
const groups = [
  { name: "core", test: /src.core.\w+\.ts$/, priority: 1 },
  {
    name: "generator",
    test: /src.(?:layout|records|namespace|lease|snowflake).[\w-]+\.ts$|src.stores.(?:contract|embedded|left-out|use|wrapper)\.ts$/,
  },
];

/** The declaration files hold the hover text. */
const comments = { jsdoc: false };

const page = buildPage();
const modules = [];

const common = {
  platform: "neutral",
  target: "es2022",
  define: { GRAUPEL_VERSION: JSON.stringify(manifest.version), ...page.define },
  dts: { entry: Object.values(entriesOf(manifest.exports)) },
  logLevel: "warn",
  hooks: {
    "build:done"({ options, chunks }) {
      modules.push(...chunks.flatMap((chunk) => chunk.moduleIds ?? []));
      writeFileSync(`${options.outDir}/THIRD-PARTY-NOTICES.txt`, noticesOf(modules));
      writeFileSync(`${options.outDir}/page.html`, page.html);
    },
  },
};

export default defineConfig([
  {
    ...common,
    format: "esm",
    entry: entriesOf(manifest.exports, manifest.imports),
    deps: { onlyBundle: BUNDLED },
    // An ES module has no `require`, so those of the CommonJS libraries become imports.
    plugins: [leaveOutUnused, ciphersByRuntime, esmExternalRequirePlugin({ external: BUILTINS })],
    outputOptions: { comments },
  },
  {
    ...common,
    format: "cjs",
    entry: entriesOf(manifest.exports, manifest.imports, manifest.bin),
    deps: { onlyBundle: BUNDLED, neverBundle: BUILTINS },
    plugins: [leaveOutUnused, ciphersByRuntime, requireDrivers],
    // So that CommonJS loads lazily by require: default Jest has no import().
    outputOptions: { comments, dynamicImportInCjs: false, codeSplitting: { groups } },
  },
]);
