import { build } from "esbuild";

await build({
  entryPoints: ["handler.js"],
  outfile: "dist/index.mjs",
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  format: "esm",
  // The handler brings its own connection, so none of graupel's network stores is needed.
  define: { GRAUPEL_ONLY_STORE: '"none"' },
  logLevel: "info",
});
