import { cpSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { describeServer } from "../support/servers/suite.ts";
import { INSTALL_TIMEOUT_MS } from "../support/workplace.ts";
import { recipe } from "./support.ts";

const { project, env, install, followReadme, run } = recipe("orms");
const load = createRequire(join(project, "package.json"));

/** Odd and past 2^53, so any trip through a number changes it. */
const GIVEN = 2n ** 62n + 1n;
const BOOKS = () => [{ title: "a" }, { title: "b" }];
const MANY = () => Array.from({ length: 1000 }, (_, n) => ({ title: String(n).padStart(4, "0") }));
const idsOf = (rows) => rows.map(({ id }) => id);

/** Puts a program of docs/orms.md beside the recipe's `ids` module. */
function addFirstRow(file, folder) {
  cpSync(new URL(`first-rows/${file}`, import.meta.url), join(project, folder, `first-${file}`));
}

describeServer("postgres", "ORMs", (server) => {
  let ids;

  beforeAll(async () => {
    env.GRAUPEL_STORE = await server().freshUrl();
    await install();
    addFirstRow("typeorm.ts", "src");
    await followReadme();
    for (const orm of ["sequelize", "mikro-orm", "mongoose"]) addFirstRow(`${orm}.js`, "dist");
    vi.stubEnv("GRAUPEL_STORE", env.GRAUPEL_STORE);
    ({ ids } = load("./dist/ids.js"));
  }, INSTALL_TIMEOUT_MS);
  afterAll(() => ids?.close());

  /** Checks IDs that were read from a server as text, with no ORM. */
  function expectMinted(stored, count) {
    expect(new Set(stored).size).toBe(count);
    const strangers = stored.filter((id) => BigInt(id) < 2n ** 53n || ids.layout.decode(id).node !== ids.status().node);
    expect(strangers).toEqual([]);
  }

  /** Loads one file of the recipe, on a database of its own. */
  async function openSql(file) {
    const url = await server().freshUrl();
    vi.stubEnv("DATABASE_URL", url);
    const sql = new pg.Client(url);
    await sql.connect();
    const column = async (text) => (await sql.query({ text, rowMode: "array" })).rows.flat();
    return { ...load(`./dist/${file}.js`), url, sql, column };
  }

  test.each([
    ["typeorm", "author"],
    ["sequelize", "authors"],
    ["mikro-orm", "author"],
  ])("the manual's program for %s prints the ID of the row that it stored", async (orm, table) => {
    const url = await server().freshUrl();
    const printed = await run("env", `DATABASE_URL=${url}`, process.execPath, `dist/first-${orm}.js`);
    expect(BigInt(printed)).toBeGreaterThan(2n ** 53n);
    expect(await run("psql", url, "-Atc", `SELECT id FROM ${table}`)).toBe(printed);
  });

  describe("TypeORM", () => {
    let app;
    const storedBooks = () => app.column("SELECT id FROM book ORDER BY title");
    beforeAll(async () => {
      app = await openSql("typeorm");
      await app.dataSource.initialize();
      await app.dataSource.synchronize();
    });
    afterAll(() => Promise.all([app.dataSource.destroy(), app.sql.end()]));
    beforeEach(() => app.sql.query("TRUNCATE author, book CASCADE"));

    test("a cascade gives each row an ID, and a join brings them back exact", async () => {
      const { id } = await app.addAuthor("Ada", BOOKS());
      expectMinted(await app.column("SELECT id FROM author UNION ALL SELECT id FROM book"), 3);
      const query = { where: { id }, relations: { books: true }, order: { books: { title: "ASC" } } };
      expect(idsOf((await app.dataSource.manager.findOneOrFail(app.Author, query)).books)).toEqual(await storedBooks());
    });

    test("a junction table gets the IDs of the new rows", async () => {
      await app.dataSource.manager.save(app.Author, { name: "Ada", favourites: BOOKS() });
      const linked = await app.column(`SELECT "bookId" FROM author_favourites_book`);
      expectMinted(linked, 2);
    });

    test.each([
      ["save", (books) => books.save(MANY())],
      ["insert", async (books) => (await books.insert(MANY())).identifiers],
      [
        "the query builder",
        async (books) => (await books.createQueryBuilder().insert().values(MANY()).execute()).identifiers,
      ],
    ])("%s of plain objects in bulk returns the stored IDs", async (_, insert) => {
      const returned = idsOf(await insert(app.dataSource.getRepository(app.Book)));
      expectMinted(await storedBooks(), 1000);
      expect(returned).toEqual(await storedBooks());
    });

    test("an ID that the caller gave is kept", async () => {
      await app.dataSource.manager.save(app.Book, { id: String(GIVEN), title: "a" });
      expect(await storedBooks()).toEqual([String(GIVEN)]);
    });

    test("an upsert on another column keeps the row's ID", async () => {
      const { id } = await app.addAuthor("Ada", []);
      await app.dataSource.manager.upsert(app.Author, { name: "Ada" }, ["name"]);
      expect(await app.column("SELECT id FROM author")).toEqual([id]);
    });

    test("such an upsert reports the ID that it did not use, unless it is told to return the key", async () => {
      const { id } = await app.addAuthor("Ada", []);
      const upsert = (more) =>
        app.dataSource.manager.upsert(app.Author, { name: "Ada" }, { conflictPaths: ["name"], ...more });
      expect((await upsert()).identifiers).not.toEqual([{ id }]);
      expect((await upsert({ returning: ["id"] })).raw).toEqual([{ id }]);
    });

    test("a function as the column's default bakes one ID into the table", async () => {
      await ids.ready();
      const { DataSource, EntitySchema } = load("typeorm");
      const id = { type: "bigint", primary: true, default: () => ids.nextString() };
      const Baked = new EntitySchema({ name: "baked", columns: { id, title: { type: "text" } } });
      const source = await new DataSource({
        type: "postgres",
        url: app.url,
        entities: [Baked],
        synchronize: true,
      }).initialize();
      onTestFinished(() => source.destroy());

      const first = await source.manager.save(Baked, { title: "a" });
      const defaults = await app.column(
        "SELECT column_default FROM information_schema.columns WHERE table_name = 'baked'",
      );
      expect(defaults).toContain(`'${first.id}'::bigint`);
      await expect(source.manager.save(Baked, { title: "b" })).rejects.toThrow(/duplicate key/);
    });
  });

  describe("Sequelize", () => {
    let app;
    const storedBooks = () => app.column("SELECT id FROM books ORDER BY title");
    beforeAll(async () => {
      app = await openSql("sequelize");
      await app.sequelize.sync();
      await ids.ready();
    });
    afterAll(() => Promise.all([app.sequelize.close(), app.sql.end()]));
    beforeEach(() => app.sql.query("TRUNCATE authors, books"));

    test("the table has no default", async () => {
      const defaults =
        "SELECT column_default FROM information_schema.columns WHERE table_name = 'books' AND column_name = 'id'";
      expect(await app.column(defaults)).toEqual([null]);
    });

    test("a create with include gives each row an ID, and a join brings them back exact", async () => {
      const { id } = await app.addAuthor("Ada", BOOKS());
      expectMinted(await app.column("SELECT id FROM authors UNION ALL SELECT id FROM books"), 3);
      const { books } = await app.Author.findByPk(id, { include: app.Book, order: [[app.Book, "title"]] });
      expect(idsOf(books)).toEqual(await storedBooks());
    });

    test("bulkCreate returns the stored IDs", async () => {
      const returned = idsOf(await app.Book.bulkCreate(MANY()));
      expectMinted(await storedBooks(), 1000);
      expect(returned).toEqual(await storedBooks());
    });

    test("an ID that the caller gave is kept", async () => {
      await app.Book.create({ id: String(GIVEN) });
      expect(await storedBooks()).toEqual([String(GIVEN)]);
    });

    test("an upsert on another column keeps the row's ID", async () => {
      const [{ id }] = await app.Author.upsert({ name: "Ada" });
      await app.Author.upsert({ name: "Ada" });
      expect(await app.column("SELECT id FROM authors")).toEqual([id]);
    });
  });

  describe("Sequelize as the store's driver, under useCLS", () => {
    test("a sequence that is called in a transaction which rolls back repeats no value", async () => {
      const url = await server().freshUrl();
      cpSync(new URL("sequelize-cls.js", import.meta.url), join(project, "dist/sequelize-cls.js"));
      expect(await run("env", `DATABASE_URL=${url}`, process.execPath, "dist/sequelize-cls.js")).toBe("1 2 3");
    });
  });

  describe("MikroORM", () => {
    let app;
    const storedBooks = () => app.column("SELECT id FROM book ORDER BY title");
    beforeAll(async () => {
      app = await openSql("mikro-orm");
      await app.orm.schema.createSchema();
      await ids.ready();
    });
    afterAll(() => Promise.all([app.orm.close(), app.sql.end()]));
    beforeEach(() => app.sql.query("TRUNCATE author, book"));

    test.each(["joined", "select-in"])(
      "a flush in bulk gives each row an ID, which comes back exact (%s)",
      async (strategy) => {
        const { id } = await app.addAuthor("Ada", MANY());
        expectMinted(await app.column("SELECT id FROM author UNION ALL SELECT id FROM book"), 1001);
        const options = { populate: ["books"], strategy, populateOrderBy: { books: { title: "asc" } } };
        const { books } = await app.orm.em.fork().findOneOrFail(app.Author, id, options);
        expect(idsOf(books.getItems())).toEqual((await storedBooks()).map(BigInt));
      },
    );

    test("an ID that the caller gave is kept, and is a string in JSON", async () => {
      const em = app.orm.em.fork();
      const author = em.create(app.Author, { id: GIVEN, name: "Ada" });
      await em.flush();
      expect(await app.column("SELECT id FROM author")).toEqual([String(GIVEN)]);
      expect(JSON.parse(JSON.stringify(author)).id).toBe(String(GIVEN));
    });

    test.each(["insert", "insertMany", "upsert", "upsertMany"])(
      "%s runs no hook, so a row with no ID is refused",
      async (call) => {
        const data = call.endsWith("Many") ? [{ name: "Ada" }] : { name: "Ada" };
        await expect(app.orm.em.fork()[call](app.Author, data)).rejects.toThrow(/not-null/);
      },
    );

    test("an upsert on another column replaces the row's ID, unless that is excluded", async () => {
      const { id } = await app.addAuthor("Ada", []);
      const upsert = (more) =>
        app.orm.em.fork().upsert(app.Author, { id: GIVEN, name: "Ada" }, { onConflictFields: ["name"], ...more });
      await upsert({ onConflictExcludeFields: ["id"] });
      expect(await app.column("SELECT id FROM author")).toEqual([String(id)]);
      await upsert();
      expect(await app.column("SELECT id FROM author")).toEqual([String(GIVEN)]);
    });
  });

  describeServer("mongodb", "Mongoose", (mongodb) => {
    let app;
    /** Only 64-bit integers, which the server itself writes out. */
    const stored = async ({ collection }) => {
      const stages = [
        { $match: { _id: { $type: "long" } } },
        { $sort: { title: 1 } },
        { $project: { id: { $toString: "$_id" } } },
      ];
      return idsOf(await collection.aggregate(stages).toArray());
    };
    const keysOf = (documents) => documents.map(({ _id }) => _id);
    beforeAll(async () => {
      env.MONGODB_URL = await mongodb().freshUrl();
      vi.stubEnv("MONGODB_URL", env.MONGODB_URL);
      app = load("./dist/mongoose.js");
      await ids.ready();
    });
    afterAll(() => app.connection.close());
    beforeEach(() => Promise.all([app.Author.deleteMany(), app.Book.deleteMany()]));

    test("the manual's program prints the ID of the document that it stored", async () => {
      const printed = await run(process.execPath, "dist/first-mongoose.js");
      expect(await stored(app.Author)).toEqual([printed]);
    });

    test.each([false, true])("populate brings IDs back exact (lean: %s)", async (lean) => {
      const { _id } = await app.addAuthor("Ada", BOOKS());
      expectMinted([...(await stored(app.Author)), ...(await stored(app.Book))], 3);
      const { books } = await app.Author.findById(String(_id)).populate("books").lean(lean);
      expect(keysOf([...books])).toEqual((await stored(app.Book)).map(BigInt));
    });

    test("insertMany returns the stored IDs", async () => {
      const returned = keysOf(await app.Book.insertMany(MANY()));
      expectMinted(await stored(app.Book), 1000);
      expect(returned).toEqual((await stored(app.Book)).map(BigInt));
    });

    test.each([
      ["bulkWrite", (Book) => Book.bulkWrite([{ insertOne: { document: { title: "a" } } }])],
      ["an upsert", (Book) => Book.updateOne({ title: "a" }, { title: "b" }, { upsert: true })],
      [
        "an upsert in bulkWrite",
        (Book) => Book.bulkWrite([{ updateOne: { filter: { title: "a" }, update: { title: "b" }, upsert: true } }]),
      ],
    ])("%s gives the new document an ID", async (_, write) => {
      await write(app.Book);
      expectMinted(await stored(app.Book), 1);
    });

    test.each([
      ["a replacing upsert", (Book) => Book.replaceOne({ title: "a" }, { title: "b" }, { upsert: true })],
      ["a lean insertMany", (Book) => Book.insertMany([{ title: "a" }], { lean: true })],
    ])("%s applies no default, and so leaves an ObjectId", async (_, write) => {
      await write(app.Book);
      expect(await app.Book.collection.countDocuments({ _id: { $type: "objectId" } })).toBe(1);
    });

    test("an ID that the caller gave is kept", async () => {
      await app.Book.create({ _id: String(GIVEN) });
      expect(await stored(app.Book)).toEqual([String(GIVEN)]);
    });
  });
});
