// The built package beside Drizzle 1, which the checkout has under another name.
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { createTestGenerator } from "../../src/testing/index.ts";
import { root } from "../support/paths.ts";
import { oracleMysql } from "../support/servers/mysql.ts";
import { freePort } from "../support/servers/ports.ts";
import { findProgram, openSandbox } from "../support/servers/processes.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import { workplace } from "../support/workplace.ts";

const { base, run } = workplace();
const project = join(base, "project");
const [, orderId, itemId] = createTestGenerator().nextMany(3);
const EXACT = `{ id: ${orderId}n, items: [ { id: ${itemId}n, orderId: ${orderId}n } ] }`;

beforeAll(() => {
  const copy = (from, to) => cpSync(join(root, from), join(project, to), { recursive: true });
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(base, "node_modules"));
  symlinkSync(join(root, "node_modules/drizzle-orm-1"), join(project, "node_modules/drizzle-orm"));
  for (const part of ["dist", "package.json"]) copy(part, `node_modules/graupel/${part}`);
  copy("test/integrations/drizzle-1-job.js", "job.mjs");
  copy("test/integrations/drizzle-types.ts", "types.mts");
});

const nested = async (...args) => (await run(project, process.execPath, "job.mjs", ...args)).replace(/\s+/g, " ");

test("the columns keep their types", async () => {
  const flags = "--noEmit --strict --skipLibCheck --module nodenext --target esnext types.mts".split(" ");
  expect(await run(project, process.execPath, join(root, "node_modules/typescript/bin/tsc"), ...flags)).toBe("");
});

test("a nested query is exact on SQLite", async () => {
  expect(await nested("sqlite", `file:${join(base, "app.db")}`)).toBe(EXACT);
});

describeServer("postgres", "PostgreSQL", (server) => {
  test("a nested query is exact", async () => {
    expect(await nested("pg", await server().freshUrl())).toBe(EXACT);
  });
});

describeUnless(
  oracleMysql.programs.find((program) => !findProgram(program)),
  "MySQL 8",
  () => {
    test("a nested query is exact", async () => {
      const sandbox = openSandbox();
      onTestFinished(() => sandbox.clear());
      const config = { directory: sandbox.makeDirectory("mysql"), port: await freePort() };
      await oracleMysql.install(config, sandbox);
      await sandbox.start(oracleMysql.command(config, [])).until(() => oracleMysql.ping(config));
      const url = `mysql://root@127.0.0.1:${config.port}${await oracleMysql.freshPath(config, 0)}`;
      expect(await nested("mysql", url)).toBe(EXACT);
    });
  },
);
