// Where a PostgreSQL store's table is, and each way in which a second one could come about.
import pg from "pg";
import { describe, expect, test } from "vitest";
import { postgresStore } from "../../src/stores/sql/postgres.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { buildRelease, missingRelease } from "../support/release.ts";
import { describeServer } from "../support/servers/suite.ts";
import { session } from "../support/sql-minting.ts";
import { postgresJs, storeOn } from "../support/sql-queries.ts";
import { closing, failureOf, open, PATIENT, withParameters } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

const tableIn = (schema) =>
  `CREATE TABLE ${schema}.graupel (name text COLLATE "C" PRIMARY KEY, value bytea NOT NULL);
  INSERT INTO ${schema}.graupel VALUES ('a', '${schema}')`;

const OPENERS = {
  postgresStore: open,
  sqlStore: async (url, options) => storeOn(postgresJs(url), options),
};

describeServer("postgres", "the table", (server) => {
  let roles = 0;

  async function database(setUp = "SELECT") {
    const url = await server().freshUrl();
    const { column } = await session(url);
    await column(setUp);
    async function newRole() {
      const role = `role${++roles}`;
      await column(`CREATE ROLE ${role} LOGIN`);
      return { role, login: url.replace("postgres@", `${role}@`) };
    }
    const schemas = () => column("SELECT schemaname::text FROM pg_tables WHERE tablename = 'graupel' ORDER BY 1");
    return { url, column, newRole, schemas };
  }

  describe.each(Object.entries(OPENERS))("through %s", (_, opened) => {
    test("is made once, in the schema graupel, by writers that race", async () => {
      const { url, schemas } = await database();
      const stores = await Promise.all([1, 2, 3, 4].map(() => opened(url)));
      const won = await Promise.all(stores.map((store, n) => store.swap("a", undefined, `${n}`)));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await schemas()).toEqual(["graupel"]);
    });

    test("is used in public, by a role with another search path and no right to the schema graupel", async () => {
      const { column, newRole, schemas } = await database(`${tableIn("public")}; CREATE SCHEMA graupel`);
      const { role, login } = await newRole();
      await column(`ALTER ROLE ${role} SET search_path = elsewhere; GRANT ALL ON public.graupel TO ${role}`);
      expect(await (await opened(login)).swap("a", "public", "x")).toBe(true);
      expect(await schemas()).toEqual(["public"]);
    });

    test("is followed by an open store when it appears, moves, or is dropped and made again", async () => {
      const { url, column } = await database();
      const store = await opened(url);
      expect(await store.get("a")).toBeUndefined();
      await column(tableIn("public"));
      expect(await store.swap("a", undefined, "second")).toBe(false);
      await column("DROP TABLE public.graupel");
      await (await opened(url)).swap("a", undefined, "new");
      expect(await store.get("a")).toBe("new");
      await column("DROP TYPE public.graupel; ALTER TABLE graupel.graupel SET SCHEMA public");
      expect(await store.swap("a", "new", "moved")).toBe(true);
    });

    test("is refused where both schemas have one, unless it is named in full", async () => {
      const { url } = await database(`CREATE SCHEMA graupel; ${tableIn("graupel")}; ${tableIn("public")}`);
      const both = refusal("STORE_DAMAGED", /graupel\.graupel and another in public\.graupel/);
      await expect((await opened(url)).get("a")).rejects.toEqual(both);
      expect(await (await opened(url, { table: "public.graupel" })).get("a")).toBe("public");
    });

    test("is made by a role that may not create a schema, once it has done as it is told", async () => {
      const { column, newRole, schemas } = await database();
      const { role, login } = await newRole();
      const store = await opened(login);
      const error = await failureOf(store.swap("a", undefined, "x"));
      expect(error).toEqual(refusal("STORE_DENIED", /may not create the schema graupel/));
      await column(/CREATE SCHEMA .*this_role/.exec(error.message)[0].replace("this_role", role));
      expect(await store.swap("a", undefined, "x")).toBe(true);
      expect(await schemas()).toEqual(["graupel"]);
    });
  });

  test.each([
    ["ids", "graupel"],
    ["public", "graupel.graupel"],
    ["graupel", "public.graupel"],
  ])("in %s forbids a new one by table=%s", async (schema, table) => {
    const { url, schemas } = await database(`CREATE SCHEMA ids; CREATE SCHEMA graupel; ${tableIn(schema)}`);
    await expect((await open(url, { table })).swap("a", undefined, "x")).rejects.toEqual(
      refusal("INVALID_URL", new RegExp(`Go on with it by table=${schema}\\.graupel`)),
    );
    expect(await schemas()).toEqual([schema]);
  });

  test("of another application is left alone once this one's is set up as the refusal says", async () => {
    const { url } = await database(`CREATE SCHEMA ids; ${tableIn("ids")}`);
    const [, table] = /set this one up with table=(\S+)\./.exec((await failureOf((await open(url)).get("a"))).message);
    await (await open(url, { table })).swap("a", undefined, "x");
    expect(await (await open(url)).get("a")).toBe("x");
  });

  test("is not begun in public by a role that may not use the schema graupel, which is told what to grant", async () => {
    const { url, column, newRole, schemas } = await database();
    await (await open(url)).swap("a", undefined, "x");
    const { role, login } = await newRole();
    await column(`GRANT CREATE ON SCHEMA public TO ${role}`);
    const { stderr } = await graupel(["init", "--store", withParameters(login, PATIENT)]);
    expect(stderr).toMatch(/GRANT USAGE ON SCHEMA.*STORE_DENIED/);
    expect(await schemas()).toEqual(["graupel"]);
  });

  test("is not made beside one in public whose creation has yet to commit", async () => {
    const { url, column, schemas } = await database(`BEGIN; ${tableIn("public")}`);
    const swap = (await open(url)).swap("a", undefined, "second");
    await expect.poll(() => column("SELECT 1 FROM pg_locks WHERE NOT granted"), EVENTUALLY).toHaveLength(1);
    await column("COMMIT");
    expect(await swap).toBe(false);
    expect(await schemas()).toEqual(["public"]);
  });

  test.each(["graupel", "public"])("in %s costs no statement to find", async (schema) => {
    const { url } = await database(`CREATE SCHEMA graupel; ${tableIn(schema)}`);
    const pool = new pg.Pool({ connectionString: url, max: 1 });
    let statements = 0;
    closing(pool, () => pool.end()).on("connect", ({ connection }) =>
      connection.on("readyForQuery", () => statements++),
    );
    const store = closing(postgresStore(pool, PATIENT));
    await store.get("a");
    await store.swap("a", schema, "x");
    // The survey, the read and the write.
    expect(statements).toBe(3);
  });

  // CI allows this skip, since it may run on a shallow clone.
  test.skipIf(missingRelease())("of a new store keeps the release from making its own", async () => {
    const { url, schemas } = await database();
    await (await open(url)).swap("a", undefined, "x");
    const { openGenerator } = (await buildRelease()).load("graupel");
    const opening = openGenerator({ store: withParameters(url, PATIENT), create: true });
    await expect(opening).rejects.toMatchObject({ code: "STORE_DAMAGED" });
    expect(await schemas()).toEqual(["graupel"]);
  });
});
