// graupel reads a private part of each of these packages, which any minor version may move.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };

test.each([
  ["@prisma/client", "recipes/nestjs-prisma/package-lock.json"],
  ["drizzle-orm", "package-lock.json"],
  ["ioredis", "package-lock.json"],
  ["mongodb", "package-lock.json"],
  ["node-zookeeper-client", "package-lock.json"],
  ["redis", "package-lock.json"],
])("the peer range of %s ends with the minor version that the tests run", (name, lockfile) => {
  const { version } = JSON.parse(readFileSync(lockfile, "utf8")).packages[`node_modules/${name}`];
  const [major, minor] = version.split(".").map(Number);
  expect(manifest.peerDependencies[name].split(" ").slice(0, 2)).toEqual([
    expect.stringMatching(/^>=/),
    `<${major}.${minor + 1}`,
  ]);
});

const locked = (name) => JSON.parse(readFileSync("package-lock.json", "utf8")).packages[`node_modules/${name}`].version;

test.each(["@aws-sdk/client-dynamodb", "@kubernetes/client-node", "mysql2", "pg"])(
  "the peer range of %s ends with the major version that the tests run",
  (name) => expect(manifest.peerDependencies[name].split(" ")[1]).toBe(`<${Number.parseInt(locked(name), 10) + 1}`),
);

test("the peer range of drizzle-orm admits the one release candidate that the tests run", () => {
  expect(manifest.peerDependencies["drizzle-orm"].split(" || ")[1]).toBe(locked("drizzle-orm-1"));
});
