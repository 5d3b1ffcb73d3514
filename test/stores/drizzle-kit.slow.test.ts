// `drizzle-kit push --force` drops each table that its schema lacks. docs/stores.md says how to keep graupel's.
import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { describeServer } from "../support/servers/suite.ts";
import { kysely, storeOn } from "../support/sql-queries.ts";
import { tempDirectory } from "../support/temp.ts";

const KEEP_GRAUPEL = {
  tablesFilter: ["!graupel"],
};

const DIALECTS = { postgres: ["postgresql", "pg"], mysql: ["mysql", "mysql"] };

for (const [kind, [dialect, core]] of Object.entries(DIALECTS)) {
  describeServer(kind, kind, (server) => {
    /** Pushes a schema that has no table, and gives what is left of the store. */
    async function valueAfterPush(settings, table) {
      const url = await server().freshUrl();
      const driver = kysely(url);
      const store = storeOn(driver, { table });
      if (table) await driver.query("CREATE SCHEMA ids", []);
      await store.swap("a", undefined, "x");
      const cwd = tempDirectory();
      symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
      writeFileSync(join(cwd, "schema.ts"), `import "drizzle-orm/${core}-core";`);
      const config = { dialect, schema: "schema.ts", dbCredentials: { url }, ...settings };
      writeFileSync(join(cwd, "drizzle.config.json"), JSON.stringify(config));
      const { stdout } = await promisify(execFile)(resolve("node_modules/.bin/drizzle-kit"), ["push", "--force"], {
        cwd,
      });
      expect(stdout).toMatch(/changes (applied|detected)/i);
      return store.get("a");
    }

    test("with no advice followed, the table is dropped", async () => {
      expect(await valueAfterPush({})).toBeUndefined();
    });

    test("a filter in the configuration keeps it", async () => {
      expect(await valueAfterPush(KEEP_GRAUPEL)).toBe("x");
    });

    test("so does a schema of its own", async () => {
      expect(await valueAfterPush({}, "ids.graupel")).toBe("x");
    });
  });
}
