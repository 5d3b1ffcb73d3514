// What docs/serverless.md says of bundling.
import { createRequire } from "node:module";
import { describe, expect, test } from "vitest";
import { read } from "../support/pages.ts";
import { BANNER, BY_URL, bundle, only } from "./bundle.ts";

const DRIVERS = [
  "pg",
  "mysql2",
  "redis",
  "ioredis",
  "mongodb",
  "node-zookeeper-client",
  "@kubernetes/client-node",
  "@aws-sdk/client-dynamodb",
];
const AN_ID = expect.stringMatching(/^\d{18,19}$/);
const driversIn = ({ packages }) => DRIVERS.filter((driver) => packages.has(driver));

test.each([
  ["not defined", {}, DRIVERS],
  ['`"postgres"`', only("postgres"), ["pg"]],
  ['`"mysql"`', only("mysql"), ["mysql2"]],
  ['`"redis"`', only("redis"), ["redis", "ioredis"]],
  ['`"mongodb"`', only("mongodb"), ["mongodb"]],
  ['`"zookeeper"`', only("zookeeper"), ["node-zookeeper-client"]],
  ['`"kubernetes"`', only("kubernetes"), ["@kubernetes/client-node"]],
  ['`"dynamodb"`', only("dynamodb"), ["@aws-sdk/client-dynamodb"]],
  ['`"etcd"`', only("etcd"), []],
  ['`"none"`', only("none"), []],
])("with GRAUPEL_ONLY_STORE %s, a bundle holds no other driver", async (_, options, drivers) => {
  expect(driversIn(await bundle(BY_URL, options))).toEqual(drivers);
});

test("a bundle for PostgreSQL is within a tenth of the size on the page", async () => {
  const { bytes } = await bundle(BY_URL, only("postgres"));
  const stated = 1000 * /about (\d+) kB/.exec(read("docs/serverless.md"))[1];
  expect(Math.abs(stated / bytes - 1), `${bytes} bytes`).toBeLessThan(0.1);
});

test.each([
  ["import", `export * from "graupel/sequence"; export * from "graupel/backfill"; export * from "graupel/stores";`],
  ["require", `module.exports = [require("graupel"), require("graupel/sequence"), require("graupel/stores")];`],
])("the other entries that open URLs bring no other driver either, by %s", async (_, contents) => {
  expect(driversIn(await bundle(contents, { ...only("postgres"), format: "cjs" }))).toEqual(["pg"]);
});

test("a store that was left out is refused, with the setting that did it", async () => {
  const { run } = await bundle(BY_URL, only("postgress"));
  const schemes = ["postgres", "mysql", "redis", "mongodb", "etcd", "zookeeper", "k8s", "dynamodb"];
  const refusal = /^DRIVER_MISSING The (\w+) store is not in this bundle.* GRAUPEL_ONLY_STORE defined as "postgress"/;
  const lines = await run(...schemes.map((scheme) => `${scheme}://127.0.0.1:1/0`));
  const products = lines.map((line) => refusal.exec(line)?.[1] ?? line);
  expect(products).toEqual(["PostgreSQL", "MySQL", "Redis", "MongoDB", "etcd", "ZooKeeper", "Kubernetes", "DynamoDB"]);
});

test("an adapter that is imported by name says the same of its driver", async () => {
  const contents = `
    import { mysqlStore } from "graupel/stores/mysql";
    await mysqlStore("mysql://127.0.0.1:1/0").get("a").catch((error) => console.log(error.code, error.message));`;
  const { run } = await bundle(contents, only("postgres"));
  expect(await run()).toEqual([expect.stringMatching(/^DRIVER_MISSING The MySQL store is not in this bundle/)]);
});

test("the file and memory stores are never left out", async () => {
  const { run } = await bundle(BY_URL, only("none"));
  expect(await run("./ids", "memory:")).toEqual([AN_ID, AN_ID]);
});

test("the sidecar runs in an ES module bundle with no banner", async () => {
  const contents = `
    import { openServer } from "graupel/server";
    const server = await openServer({ store: "memory:", port: 0 });
    console.log(await (await fetch(server.url + "/metrics")).text());
    await server.close();`;
  const { run } = await bundle(contents, only("none"));
  expect(await run()).toContain("graupel_ready 1");
});

describe("an ES module bundle with pg and no banner", () => {
  // The driver never loads, so nothing is dialled.
  const URL = "postgres://127.0.0.1:1/0";

  test("names the banner, and does not say to install the driver", async () => {
    const [message] = await (await bundle(BY_URL, only("postgres"))).run(URL);
    expect(message).toMatch(/^DRIVER_MISSING The PostgreSQL store's driver, pg, failed to load: Dynamic require of/);
    expect(message).toContain(`--banner:js="${BANNER}"`);
    expect(message).not.toContain("install");
  });

  test("says so each time, also from an older esbuild, which forgets that a module threw", async () => {
    const bundler = createRequire(createRequire(import.meta.url).resolve("drizzle-kit"))("esbuild");
    const { run } = await bundle(BY_URL, { ...only("postgres"), bundler });
    const [first, second] = await run(URL, URL);
    expect(first).toContain("--banner:js");
    expect(second).toBe(first);
  });
});

test("the banner does not clash with the application's own createRequire", async () => {
  const own = `import { createRequire } from "node:module"; export const require = createRequire(import.meta.url);`;
  const { run } = await bundle(own + BY_URL, { ...only("none"), minify: false, banner: { js: BANNER } });
  expect(await run("memory:")).toEqual([AN_ID]);
});
