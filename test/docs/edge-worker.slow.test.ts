import { buildSync } from "esbuild";
import { Miniflare } from "miniflare";
import { expect, onTestFinished, test } from "vitest";
import { layouts } from "../../src/index.ts";

test("the Worker of docs/serverless.md gives each request a new ID, in workerd on D1", async () => {
  const [{ text: script }] = buildSync({
    entryPoints: ["test/docs/edge-worker.js"],
    external: ["cloudflare:workers"],
    ...{ bundle: true, format: "esm", platform: "neutral", conditions: ["workerd"], write: false },
  }).outputFiles;
  const runtime = { cf: false, host: "127.0.0.1", compatibilityDate: "2025-01-01" };
  const miniflare = new Miniflare({ ...runtime, modules: true, script, d1Databases: ["DB"] });
  onTestFinished(() => miniflare.dispose());

  const ask = async () => (await (await miniflare.dispatchFetch("http://127.0.0.1/")).json()).id;
  const ids = await Promise.all(Array.from({ length: 10 }, ask));
  expect(new Set(ids.map(layouts.default.parse)).size).toBe(10);
});
