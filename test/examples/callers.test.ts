import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { firstDisorder } from "../support/ids.ts";
import { read } from "../support/pages.ts";
import { root } from "../support/paths.ts";
import { BEARER, call, serve, TOKEN } from "../support/serve.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { startSidecar } from "../support/sidecar.ts";
import { tempDirectory } from "../support/temp.ts";

const output = async (program, args, env) =>
  (await promisify(execFile)(program, args, { cwd: root, env: { ...process.env, ...env } })).stdout;

test("the Jest recipe passes", async () => {
  const report = await output(process.execPath, [
    "node_modules/jest/bin/jest.js",
    "--json",
    "--roots",
    "examples",
    "--",
    "jest.test.cjs",
  ]);
  expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 2 });
});

const python = "/usr/bin/python3";
describeUnless(spawnSync(python, ["-c", "import redis"]).status === 0 ? undefined : "python3-redis", "Python", () => {
  test("gets IDs over both protocols, and waits out a 503", async () => {
    let steppedBack = false;
    const server = await serve({
      tokens: [TOKEN],
      clock: () => Date.now() - (steppedBack ? 1_000_000 : 0),
      maxRollbackMs: 999_000,
      reserveMs: 60_000,
      onEvent: ({ type }) => type === "clock-stepped-back" && setImmediate(() => (steppedBack = false)),
    });
    await server.call("/readyz");
    steppedBack = true;
    const env = { SIDECAR_URL: server.url, SIDECAR_RESP_URL: server.respUrl, GRAUPEL_TOKEN: TOKEN, no_proxy: "*" };
    const ids = (await output(python, ["examples/python/ids.py"], env)).trim().split("\n").map(BigInt);
    expect([ids.length, firstDisorder(ids)]).toEqual([4, -1]);
    expect((await server.call("/metrics", { headers: BEARER })).text).toContain(`code="CLOCK_ROLLBACK"} 1`);
  });
});

test.each([
  ["kubernetes.yaml", (text) => JSON.parse(/command: (.*)/.exec(text)[1]).slice(2)],
  ["graupel.service", (text) => /graupel serve (.*)/.exec(text)[1].split(" ")],
])("the command of %s serves, passes its probes, and stops", async (file, argsOf) => {
  const text = read(`examples/deploy/${file}`);
  // Here it stays on loopback, and takes any free ports.
  const args = argsOf(text).map((word) => word.replace("0.0.0.0", "127.0.0.1").replace(/^76\d\d$/, "0"));
  const env = { GRAUPEL_STORE: tempDirectory(), GRAUPEL_TOKEN: TOKEN };
  await graupel(["init", "--store", env.GRAUPEL_STORE]);
  const { url, stop } = await startSidecar(args, env);
  onTestFinished(() => stop());
  for (const [, path] of text.matchAll(/path: (\S+),/g)) expect((await call(url, path)).status).toBe(200);
  expect((await call(url, "/v1/id", { headers: BEARER })).status).toBe(200);
  expect(await stop()).toBe(0);
});

test.each(["Dockerfile", "kubernetes.yaml", "graupel.service"])("%s sets up no namespace at a start", (file) => {
  const instructions = read(`examples/deploy/${file}`).replace(/^\s*#.*/gm, "");
  expect(instructions).not.toMatch(/\binit\b|create/i);
});
