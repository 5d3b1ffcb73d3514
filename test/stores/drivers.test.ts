// The built package in an application that has installed at most one driver.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { AWS_ENVIRONMENT } from "../support/servers/dynamodb.ts";
import { describeServer } from "../support/servers/suite.ts";
import { PASSWORD, PATIENT, withParameters } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";

const HEADS = {
  mjs: `import { openStore } from "graupel/stores";`,
  cjs: `const { openStore } = require("graupel/stores");`,
};
const PLATFORM_URLS = ["k8s://a/b?kubeconfig=none", "dynamodb://ids?region=us-east-1&endpoint=http://127.0.0.1:1"];
const MAIN = `
  async function main(urls) {
    for (const url of urls) {
      const store = await openStore(url);
      console.log(await store.swap("a", undefined, "x").catch((error) => error.code + " " + error.message));
      await store.close();
    }
  }`;

function application(...drivers) {
  const directory = tempDirectory();
  const modules = join(directory, "node_modules");
  mkdirSync(modules);
  for (const part of ["package.json", "dist"]) cpSync(part, join(modules, "graupel", part), { recursive: true });
  for (const driver of drivers) symlinkSync(resolve("node_modules", driver), join(modules, driver));
  for (const [extension, head] of Object.entries(HEADS)) {
    writeFileSync(join(directory, `app.${extension}`), `${head} ${MAIN} main(process.argv.slice(2));`);
  }
  // Test runners set NODE_PATH, through which every driver would be found.
  const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: directory, env: AWS_ENVIRONMENT });
  return { directory, modules, node };
}

test.each(Object.keys(HEADS))("a missing driver gives the line to type, from .%s", async (extension) => {
  const urls = ["postgres", "mysql", "redis", "zookeeper", "mongodb"].map((scheme) => `${scheme}://127.0.0.1:1/0`);
  const { stdout } = await application().node(`app.${extension}`, ...urls, ...PLATFORM_URLS);
  expect(stdout.trim().split("\n")).toEqual([
    "DRIVER_MISSING The PostgreSQL store needs its driver. Run: npm install pg",
    "DRIVER_MISSING The MySQL store needs its driver. Run: npm install mysql2",
    "DRIVER_MISSING The Redis store needs its driver. Run: npm install redis",
    "DRIVER_MISSING The ZooKeeper store needs its driver. Run: npm install node-zookeeper-client",
    "DRIVER_MISSING The MongoDB store needs its driver. Run: npm install mongodb",
    "DRIVER_MISSING The Kubernetes store needs its driver. Run: npm install @kubernetes/client-node",
    "DRIVER_MISSING The DynamoDB store needs its driver. Run: npm install @aws-sdk/client-dynamodb",
  ]);
});

test("the driver of Kubernetes, which is slow to load, uses up no call's deadline", async () => {
  const { modules, node } = application();
  mkdirSync(join(modules, "@kubernetes/client-node"), { recursive: true });
  writeFileSync(join(modules, "@kubernetes/client-node/index.js"), `console.log("loaded");`);
  const code = `${HEADS.cjs} openStore(process.argv[1]).then(() => console.log("opened"));`;
  expect((await node("-e", code, PLATFORM_URLS[0])).stdout).toBe("loaded\nopened\n");
});

test.each(Object.keys(HEADS))(
  "a driver that is there but broken is not called missing, from .%s",
  async (extension) => {
    const { modules, node } = application();
    for (const driver of ["pg", "ioredis"]) {
      mkdirSync(join(modules, driver));
      writeFileSync(join(modules, driver, "index.js"), `require("${driver}-protocol");`);
    }
    const { stdout } = await node(`app.${extension}`, "postgres://127.0.0.1:1/0", "redis://127.0.0.1:1/0");
    expect(stdout.trim().split("\n")).toEqual([
      expect.stringMatching(/^DRIVER_MISSING .* driver, pg, failed to load: Cannot find module 'pg-protocol'\. Check/),
      expect.stringMatching(
        /^DRIVER_MISSING .* driver, ioredis, failed to load: Cannot find module 'ioredis-protocol'/,
      ),
    ]);
  },
);

/** What Next.js has webpack put in the place of an optional peer that is not installed. */
function addEmptyModule(modules, name) {
  mkdirSync(join(modules, name));
  writeFileSync(join(modules, name, "index.js"), "module.exports = {};");
}

test.each(Object.keys(HEADS))("an empty module counts as a missing driver, from .%s", async (extension) => {
  const { modules, node } = application();
  addEmptyModule(modules, "mysql2");
  const { stdout } = await node(`app.${extension}`, "mysql://127.0.0.1:1/0");
  expect(stdout).toBe("DRIVER_MISSING The MySQL store needs its driver. Run: npm install mysql2\n");
});

describeServer(
  "redis",
  "with ioredis alone, a password and TLS",
  (server) => {
    const freshUrl = async () => withParameters(await server().freshUrl(), PATIENT);

    test.each(Object.keys(HEADS))("a .%s application runs, and so does its bundle", async (extension) => {
      const { directory, modules, node } = application("ioredis");
      expect(await node(`app.${extension}`, await freshUrl())).toEqual({ stdout: "true\n", stderr: "" });

      const entryPoints = [`app.${extension}`];
      const options = { bundle: true, platform: "node", outfile: "bundle.cjs", logLevel: "silent" };
      expect((await build({ ...options, entryPoints, absWorkingDir: directory })).warnings).toEqual([]);
      rmSync(modules, { recursive: true });
      const wrong = (await freshUrl()).replace("hunter2", "hunter3");
      const { stdout } = await node("bundle.cjs", await freshUrl(), wrong, "postgres://127.0.0.1:1");
      expect(stdout).toMatch(/^true\nSTORE_DENIED .*\nDRIVER_MISSING .*npm install pg\n$/);
    });

    test("ioredis is used when an empty module stands in for redis", async () => {
      const { modules, node } = application("ioredis");
      addEmptyModule(modules, "redis");
      expect((await node("app.mjs", await freshUrl())).stdout).toBe("true\n");
    });

    test("a store opens in Jest, with no configuration", async () => {
      const { directory, node } = application("ioredis");
      const body = `const store = await openStore(${JSON.stringify(await freshUrl())});
        expect(await store.swap("a", undefined, "x")).toBe(true);
        await store.close();`;
      writeFileSync(join(directory, "package.json"), "{}");
      writeFileSync(join(directory, "app.test.js"), `${HEADS.cjs} test("swap", async () => { ${body} }, 60000);`);
      const { stderr } = await node(resolve("node_modules/jest/bin/jest.js"), "--cacheDirectory=cache");
      expect(stderr).toContain("1 passed");
    });
  },
  { password: PASSWORD, tls: true },
);
