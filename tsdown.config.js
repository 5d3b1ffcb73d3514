import { existsSync, writeFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { esmExternalRequirePlugin } from "rolldown/plugins";
import { minifySync } from "rolldown/utils";
import { defineConfig } from "tsdown";
import manifest from "./package.json" with { type: "json" };
import { noticesOf } from "./scripts/notices.js";
import { buildPage } from "./web/build.js";

/** package.json is the one list of entries: dist/x/y.js is built from src/x/y.ts, or else src/x/y/index.ts. */
function entriesOf(...fields) {
  const built = JSON.stringify(fields).matchAll(/dist\/([\w/-]+)\.cjs/g);
  const sourceOf = (name) => [`src/${name}.ts`, `src/${name}/index.ts`].find(existsSync);
  return Object.fromEntries([...built].map(([, name]) => [name, sourceOf(name)]));
}

/** These libraries are copied into dist, so that graupel installs as one package. */
const BUNDLED = ["@exodus/bytes", "@noble/ciphers", "@noble/hashes", "commander", "csv-parse", "luxon", "prom-client"];
const BUILTINS = [/^node:/, ...builtinModules];

// The sidecar uses none of these parts of prom-client, nor the packages that they need.
const leaveOutUnused = {
  name: "leave-out-unused",
  resolveId: {
    order: "pre",
    filter: { id: /^\.\/lib\/(?:defaultMetrics|pushgateway|summary)$/ },
    handler: () => "\0unused",
  },
  load: { filter: { id: /^\0unused$/ }, handler: () => "module.exports = {};" },
};

// The user's runtime or bundler picks the ciphers, by the conditions under "imports" in package.json.
const ciphersByRuntime = {
  name: "ciphers-by-runtime",
  resolveId: { order: "pre", filter: { id: /^\.\/ciphers\.ts$/ }, handler: () => ({ id: "#ciphers", external: true }) },
};

// Default Jest has no `import()`, and the bundler's own stand-in would move a driver's out of its `try`.
const requireDrivers = {
  name: "require-drivers",
  transform: {
    filter: { id: /network.drivers\.ts$/ },
    handler: (code) => code.replaceAll('await import("', 'require("'),
  },
};

// To import node:fs is to read all its exports, which loads Node's streams: a third of the time of `import "graupel"`.
const getFs = {
  name: "get-fs",
  transform: {
    filter: { id: /src.stores.(?:file.\w+|open-embedded)\.ts$/ },
    handler: (code) =>
      code.replace(/^import (.+) from "node:fs";/m, 'const $1 = /* @__PURE__ */ process.getBuiltinModule("fs");'),
  },
};

// The bundler marks each module as a region. Those of libraries are minified, each on a line of its own under its path.
// graupel's own stay as they are, for stack traces.
const minifyLibraries = {
  name: "minify-libraries",
  generateBundle(_, files) {
    const library = /(?<=^\/\/#region .*node_modules\/.*\.[cm]?js\n).[\s\S]*?(?=\n\/\/#endregion)/gm;
    for (const chunk of Object.values(files)) chunk.code = chunk.code.replace(library, minify);
  },
};

/** As a script, whose top-level names stay, since the rest of its file uses them. */
function minify(source) {
  const { code, errors } = minifySync("library.js", source, {
    module: false,
    mangle: { toplevel: false, keepNames: true },
    compress: { keepNames: { function: true, class: true } },
  });
  if (errors.length > 0) throw new Error(errors[0].message);
  return code;
}

// Each file takes whole blocks of the disk, and each that is loaded shows in the start-up time.
const groups = [
  // Only declarations that compile under any `lib`: others need `AbortSignal` or `Symbol.asyncDispose`.
  { name: "types.d", test: /src.(?:core.(?!wait)|formats|layout|mask).*\.d\.ts$/, minShareCount: 2 },
  { name: "core", test: /src.core.[\w-]+\.ts$/ },
  { name: "store", test: /src.stores.(?:contract|embedded|findings|left-out|sole-term|use|wrapper)\.ts$/ },
  { name: "formats", test: /src.formats.(?:base32|hex|order|sources|span|syntax|v7|words)\.ts$/ },
  { name: "generator", test: /src.(?:layout|records|namespace|lease|snowflake).[\w-]+\.ts$/ },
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
    plugins: [
      leaveOutUnused,
      ciphersByRuntime,
      getFs,
      minifyLibraries,
      esmExternalRequirePlugin({ external: BUILTINS }),
    ],
    outputOptions: { comments, codeSplitting: { groups } },
  },
  {
    ...common,
    format: "cjs",
    entry: entriesOf(manifest.exports, manifest.imports, manifest.bin),
    deps: { onlyBundle: BUNDLED, neverBundle: BUILTINS },
    plugins: [leaveOutUnused, ciphersByRuntime, minifyLibraries, requireDrivers],
    outputOptions: { comments, codeSplitting: { groups } },
  },
]);
