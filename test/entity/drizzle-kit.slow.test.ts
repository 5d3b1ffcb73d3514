import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";
import { tempDirectory } from "../support/temp.ts";

test.each([
  ["postgresql", "pg", "bigint"],
  ["mysql", "mysql", "bigint"],
  ["sqlite", "sqlite", "text"],
])("drizzle-kit generate needs no key and no store for %s", async (dialect, core, type) => {
  const cwd = tempDirectory();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/graupel"));
  symlinkSync(join(root, "node_modules/drizzle-orm"), join(cwd, "node_modules/drizzle-orm"));
  writeFileSync(
    join(cwd, "schema.ts"),
    `import { ${core}Table as table } from "drizzle-orm/${core}-core";
     import { getGenerator } from "graupel";
     import { ${core}Snowflake as snowflake } from "graupel/drizzle";
     import { defineEntity } from "graupel/entity";

     const generator = getGenerator({ store: process.env.DATABASE_URL });
     const User = defineEntity({ prefix: "usr", generator, key: () => process.env.ID_KEY });
     const Order = defineEntity({ prefix: "ord", generator, key: () => process.env.ID_KEY });
     export const users = table("users", { id: snowflake("id", User).primaryKey() });
     export const orders = table("orders", {
       id: snowflake("id", Order).primaryKey(),
       userId: snowflake("user_id", User, { mint: false }).notNull().references(() => users.id),
     });`,
  );
  const args = ["generate", "--dialect", dialect, "--schema", "schema.ts", "--name", "first"];
  await promisify(execFile)(process.execPath, [join(root, "node_modules/.bin/drizzle-kit"), ...args], { cwd, env: {} });
  const migration = readFileSync(join(cwd, "drizzle/0000_first.sql"), "utf8").replace(/["`]/g, "");
  expect(migration).toContain(`user_id ${type} NOT NULL`);
  expect(migration).toContain("FOREIGN KEY (user_id)");
  expect(migration).not.toContain("DEFAULT");
});
