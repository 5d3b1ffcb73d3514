// `drizzle-kit push --force` drops each table that its schema lacks. docs/orms.md says how to keep graupel's.
import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { describeServer } from "../support/servers/suite.ts";
import { namespace, session } from "../support/sql-minting.ts";
import { kysely, storeOn } from "../support/sql-queries.ts";
import { tempDirectory } from "../support/temp.ts";

const KEEP_GRAUPEL = {
  tablesFilter: ["!graupel"],
};

const DIALECTS = { postgres: ["postgresql", "pg"], mysql: ["mysql", "mysql"] };

for (const [kind, [dialect, core]] of Object.entries(DIALECTS)) {
  describeServer(kind, kind, (server) => {
    /** Pushes a schema that has no table. */
    async function push(url, settings) {
      const cwd = tempDirectory();
      symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
      writeFileSync(join(cwd, "schema.ts"), `import "drizzle-orm/${core}-core";`);
      const config = { dialect, schema: "schema.ts", dbCredentials: { url }, ...settings };
      writeFileSync(join(cwd, "drizzle.config.json"), JSON.stringify(config));
      const { stdout } = await promisify(execFile)(resolve("node_modules/.bin/drizzle-kit"), ["push", "--force"], {
        cwd,
      });
      expect(stdout).toMatch(/changes (applied|detected)/i);
    }

    /** What is left of a store. By default, its table is among the application's. */
    async function valueAfterPush(settings, table = kind === "postgres" ? "public.graupel" : "graupel") {
      const url = await server().freshUrl();
      const driver = kysely(url);
      const store = storeOn(driver, { table });
      if (table === "ids.graupel") await driver.query("CREATE SCHEMA ids", []);
      await store.swap("a", undefined, "x");
      await push(url, settings);
      return store.get("a");
    }

    if (kind === "postgres") {
      test("on default settings, nothing of the store or of the minting function is dropped", async () => {
        const url = await server().freshUrl();
        const { column, next } = await session(url);
        await storeOn(kysely(url)).swap("a", undefined, "x");
        await column(await (await namespace()).sql());
        const OURS = `SELECT oid::regclass::text FROM pg_class WHERE relname LIKE 'graupel%'
          UNION SELECT proname FROM pg_proc WHERE proname LIKE 'graupel%' ORDER BY 1`;
        const [before, id] = [await column(OURS), await next()];
        await column("CREATE TABLE theirs (); CREATE SEQUENCE their_sequence");
        await push(url);
        expect(await column("SELECT relname::text FROM pg_class WHERE relname LIKE 'their%'")).toEqual([]);
        expect(await column(OURS)).toEqual(before);
        expect(await next()).toBeGreaterThan(id);
      });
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
