import { expect, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { tempDirectory } from "../support/temp.ts";

test.each([[[]], [["--strict"]]])("next --sequence %j counts on from run to run, with no gap", async (mode) => {
  const store = tempDirectory();
  await graupel(["init", "--store", store]);
  const next = async (...args) => (await graupel(["next", "--store", store, "--sequence", "orders", ...args])).lines;
  expect(await next("-n", "2", ...mode)).toEqual(["1", "2"]);
  expect(await next("--scope", "shop:7")).toEqual(["1"]);
  expect((await next("-n", "10000")).at(-1)).toBe("10002");
  expect(await next()).toEqual(["10003"]);
});

test.each([
  [["--scope", "a"], 2, /go with --sequence/],
  [["--sequence", "a", "--format", "ulid"], 2, /leave out --format/],
  [["--sequence", "a/b"], 2, /name must be 1 to 100/],
  [["--sequence", "orders", "--strict"], 1, /has strict: false/],
])("next %j is refused", async (args, status, message) => {
  const store = tempDirectory();
  await graupel(["next", "--store", store, "--create", "--sequence", "orders"]);
  const result = await graupel(["next", "--store", store, ...args]);
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
});
