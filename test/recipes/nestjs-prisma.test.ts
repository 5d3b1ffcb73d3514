import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import pg from "pg";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { freePort } from "../support/servers/ports.ts";
import { describeServer } from "../support/servers/suite.ts";
import { INSTALL_TIMEOUT_MS } from "../support/workplace.ts";
import { recipe } from "./support.ts";

const { project, env, install, followReadme, run } = recipe("nestjs-prisma");
const load = createRequire(join(project, "package.json"));
const PATIENTLY = { timeout: 60_000 };

describeServer("postgres", "NestJS with Prisma", (server) => {
  let sql;
  const rows = async (text) => (await sql.query(text)).rows;
  const held = async () => {
    const { stdout } = await graupel(["nodes", "--json", "--store", env.GRAUPEL_STORE]);
    return JSON.parse(stdout).nodes.flatMap(({ node, state }) => (state === "closed" ? [] : node));
  };

  beforeAll(async () => {
    env.DATABASE_URL = await server().freshUrl();
    env.GRAUPEL_STORE = env.DATABASE_URL;
    // Unless it is told where its migration engine is, Prisma's CLI downloads one. `generate` never runs it.
    env.PRISMA_SCHEMA_ENGINE_BINARY = "/bin/false";
    await install();
    await followReadme();
    sql = new pg.Client(env.DATABASE_URL);
    await sql.connect();
  }, INSTALL_TIMEOUT_MS);
  afterAll(() => sql?.end());
  beforeEach(() => sql.query(`TRUNCATE "User", "Tag" RESTART IDENTITY CASCADE`));

  test("the manual's program prints the ID of the row that it stored", async () => {
    cpSync(new URL("first-rows/prisma.js", import.meta.url), join(project, "dist/first-row.js"));
    const id = await run(process.execPath, "dist/first-row.js");
    expect(await rows(`SELECT id FROM "User"`)).toEqual([{ id }]);
  });

  describe("the application", () => {
    const ADA = JSON.stringify({ name: "Ada", posts: [{ title: "One" }, { title: "Two" }] });
    const POST = { method: "POST", headers: { "content-type": "application/json" } };

    async function start(...flags) {
      const PORT = await freePort();
      const stdio = ["ignore", "ignore", "inherit"];
      const child = spawn(process.execPath, [...flags, "dist/main.js"], { cwd: project, env: { ...env, PORT }, stdio });
      const exited = once(child, "exit");
      const stop = () => child.kill("SIGTERM") && exited;
      onTestFinished(stop);
      const url = `http://127.0.0.1:${PORT}`;
      await vi.waitFor(() => fetch(`${url}/health`), PATIENTLY);
      return { url, stop };
    }

    test("answers a nested create with the stored IDs, as strings, and finds the row by one", async () => {
      const { url } = await start();
      const created = await json((await fetch(`${url}/users`, { ...POST, body: ADA })).body);
      const [user] = await rows(`SELECT * FROM "User"`);
      expect(BigInt(user.id)).toBeGreaterThan(2n ** 53n);
      expect(created).toEqual({ ...user, posts: await rows(`SELECT * FROM "Post" ORDER BY title`) });
      expect(created.posts).toHaveLength(2);
      expect(await json((await fetch(`${url}/users/${user.id}`)).body)).toEqual(created);
    });

    test("answers 400 to what is not an ID, and 404 to an ID that nobody has", async () => {
      const { url } = await start();
      const statuses = { abc: 400, "1e18": 400, "-1": 400, "9223372036854775808": 400, "9223372036854775807": 404 };
      for (const [id, status] of Object.entries(statuses)) {
        expect((await fetch(`${url}/users/${id}`)).status, id).toBe(status);
      }
    });

    test("is healthy only while it can mint", async () => {
      const stepped = join(project, "clock-stepped");
      writeFileSync(
        join(project, "clock.cjs"),
        `const { now } = Date; Date.now = () => now() - (require("fs").existsSync("clock-stepped") ? 3_600_000 : 0);`,
      );
      const { url } = await start("--require", "./clock.cjs");
      await fetch(`${url}/users`, { ...POST, body: ADA });
      expect(await json((await fetch(`${url}/health`)).body)).toEqual({ ready: true, node: (await held())[0] });

      writeFileSync(stepped, "");
      const refused = await fetch(`${url}/health`);
      rmSync(stepped);
      expect(refused.status).toBe(503);
      expect(await refused.json()).toEqual({ ready: false, reason: "CLOCK_ROLLBACK" });
      expect((await fetch(`${url}/health`)).status).toBe(200);
    });

    test("on SIGTERM, mints for a request under way, and then hands its node back", async () => {
      const { url, stop } = await start();
      const slow = request(`${url}/users`, {
        ...POST,
        headers: { ...POST.headers, expect: "100-continue" },
        agent: false,
      });
      await once(slow, "continue");
      expect(await held()).toHaveLength(1);

      const stopped = stop();
      await vi.waitFor(() => expect(fetch(`${url}/health`)).rejects.toThrow(), PATIENTLY);
      const [response] = await once(slow.end(ADA), "response");
      expect(response.resume().statusCode).toBe(201);
      await stopped;
      expect(await held()).toEqual([]);
    });
  });

  describe("the extension", () => {
    let ids, prisma, plain, fillIds;
    const user = (name, more) => ({ name, ...more });
    const post = (title, more) => ({ title, ...more });
    const seed = () =>
      sql.query(`INSERT INTO "User" VALUES (1, 'seed'); INSERT INTO "Post" VALUES (2, 'seed', 1);
        INSERT INTO "Tag" VALUES (4, 'seed'); INSERT INTO "_PostToTag" VALUES (2, 4)`);
    /** The rows that are not of the seed. Each must have an ID of its own. */
    const countMinted = async () => {
      const all = `SELECT id FROM "User" UNION ALL SELECT id FROM "Post" UNION ALL SELECT id FROM "Profile"`;
      return (await rows(`SELECT DISTINCT id FROM (${all}) ids WHERE id > 2 ^ 53`)).length;
    };

    beforeAll(() => {
      for (const name of ["DATABASE_URL", "GRAUPEL_STORE"]) vi.stubEnv(name, env[name]);
      ({ ids, prisma } = new (load("./dist/database.js").Database)());
      ({ fillIds } = load("graupel/prisma"));
      const adapter = new (load("@prisma/adapter-pg").PrismaPg)({ connectionString: env.DATABASE_URL });
      plain = new (load("./dist/generated/client.js").PrismaClient)({ adapter });
    });
    afterAll(() => Promise.all([ids.close(), prisma.$disconnect(), plain.$disconnect()]));
    beforeEach(seed);

    test("opens a generator that is not open yet", async () => {
      expect(await held()).toEqual([]);
      const { id } = await prisma.user.create({ data: user("a") });
      expect(await rows(`SELECT id FROM "User" WHERE name = 'a'`)).toEqual([{ id: String(id) }]);
      expect(await held()).toEqual([ids.status().node]);
    });

    const [SEED_USER, SEED_POST, SEED_TAG, NONE] = [{ id: 1n }, { id: 2n }, { id: 4n }, { id: 9n }];
    const onePost = { posts: { create: post("a") } };
    const updateUser = (data) => ["user.update", { where: SEED_USER, data }];
    const updatePost = (data) => ["post.update", { where: SEED_POST, data }];
    const newAuthor = { author: { create: user("b") } };
    const newProfile = { profile: { create: { data: 1 } } };

    test.each([
      ["createMany, of one object many times", 5000, "user.createMany", { data: Array(5000).fill(user("a")) }],
      ["createManyAndReturn", 2, "user.createManyAndReturn", { data: [user("a"), user("b")] }],
      ["an upsert that creates", 2, "user.upsert", { where: NONE, create: user("a", onePost), update: {} }],
      ["an upsert that updates", 1, "user.upsert", { where: SEED_USER, create: user("a"), update: onePost }],
      ["a create beside connect", 1, "post.create", { data: post("a", { author: { connect: SEED_USER } }) }],
      ["a create beside a foreign key", 1, "post.create", { data: post("a", { authorId: 1n }) }],
      [
        "a create four deep, under a model that is not ours",
        3,
        "tag.create",
        { data: { name: "a", posts: { create: post("a", { author: { create: user("a", newProfile) } }) } } },
      ],
      ["a nested createMany", 2, ...updateUser({ posts: { createMany: { data: [post("a"), post("b")] } } })],
      ["connectOrCreate", 1, ...updatePost({ author: { connectOrCreate: { where: NONE, create: user("a") } } })],
      [
        "a nested upsert that creates",
        1,
        ...updateUser({ posts: { upsert: [{ where: NONE, create: post("a"), update: {} }] } }),
      ],
      [
        "a nested upsert that updates",
        1,
        ...updatePost({ author: { upsert: { create: user("a"), update: newProfile } } }),
      ],
      ["an update of one related row", 1, ...updatePost({ author: { update: newProfile } })],
      ["the same in data", 1, ...updatePost({ author: { update: { data: newProfile } } })],
      [
        "an update of related rows",
        1,
        "tag.update",
        { where: SEED_TAG, data: { posts: { update: [{ where: SEED_POST, data: newAuthor }] } } },
      ],
    ])("fills %s", async (_, count, call, args) => {
      const [model, operation] = call.split(".");
      const before = structuredClone(args);
      await prisma[model][operation](args);
      expect(await countMinted()).toBe(count);
      expect(args).toEqual(before);
    });

    test("fills an ID given as Prisma.skip", async () => {
      await prisma.user.create({ data: user("a", { id: load("@prisma/client/runtime/client").skip }) });
      expect(await countMinted()).toBe(1);
    });

    const transactions = {
      batch: (client, calls) => client.$transaction(calls.map((call) => call(client))),
      interactive: (client, calls) =>
        client.$transaction(async (tx) => {
          for (const call of calls) await call(tx);
        }, PATIENTLY),
    };
    describe.each(Object.entries(transactions))("in a transaction (%s)", (_, transact) => {
      const create = (client) => client.user.create({ data: user("a", onePost) });
      const rename = (client) => client.user.updateMany({ data: { name: "renamed" } });
      const fail = (client) => client.user.create({ data: user("a", SEED_USER) });
      const names = () => rows(`SELECT DISTINCT name FROM "User"`);

      test("fills from a generator on demand, and keeps the order of the calls", async () => {
        const onDemand = await load("graupel").openGenerator({ store: env.GRAUPEL_STORE, onDemand: true });
        onTestFinished(() => onDemand.close());
        await transact(plain.$extends(fillIds(onDemand)), [create, rename]);
        expect(await countMinted()).toBe(2);
        expect(await names()).toEqual([{ name: "renamed" }]);
      });

      test("rolls back with the rest", async () => {
        await expect(transact(prisma, [create, fail])).rejects.toMatchObject({ code: "P2002" });
        expect(await countMinted()).toBe(0);
      });

      test("writes nothing if the generator refuses", async () => {
        const closed = await load("graupel").openGenerator({ store: env.GRAUPEL_STORE, onDemand: true });
        await closed.close();
        await expect(transact(plain.$extends(fillIds(closed)), [rename, create])).rejects.toEqual(refusal("CLOSED"));
        expect(await names()).toEqual([{ name: "seed" }]);
      });
    });

    test("keeps an ID that the caller gave, and leaves a serial key to the database", async () => {
      const data = post("a", { id: 0n, authorId: 1n, tags: { create: { name: "a" } } });
      const created = await prisma.post.create({ data, include: { tags: true } });
      expect(created).toMatchObject({ id: 0n, tags: [{ id: 1n }] });
    });

    describe("with JSON that looks like a nested write", () => {
      const data = { user: { create: user("a") }, create: {} };
      const updateProfile = (update) => prisma.user.update({ where: SEED_USER, data: { profile: { update } } });
      beforeEach(() => sql.query(`INSERT INTO "Profile" VALUES (3, '0', 1)`));

      test.each([
        ["at the top", () => prisma.profile.update({ where: { id: 3n }, data: { data } })],
        ["in the form that the refusal advises", () => updateProfile({ where: {}, data: { data } })],
      ])("stores it as given %s", async (_, write) => {
        await write();
        expect(await rows(`SELECT data FROM "Profile"`)).toEqual([{ data }]);
      });

      test("refuses the one form in which it may be either", async () => {
        await expect(updateProfile({ data })).rejects.toEqual(refusal("INVALID_ARGUMENT", /Profile/));
      });
    });

    test("a client without it stores no placeholder: the database refuses the row", async () => {
      await expect(plain.user.create({ data: user("a") })).rejects.toThrow(/null constraint/i);
    });

    test("keeps the client's types", async () => {
      writeFileSync(
        join(project, "src/types.ts"),
        `import { Database } from "./database.js";
        const { prisma } = new Database();
        export const id: bigint = await prisma.$transaction(async (tx) => (await tx.user.findFirstOrThrow()).id);
        // @ts-expect-error
        export const text: string = (await prisma.user.findFirstOrThrow()).id;
        // @ts-expect-error
        await prisma.user.create({ data: {} });
        // @ts-expect-error
        prisma.nothing;`,
      );
      expect(await run("npx", "tsc", "--noEmit")).toBe("");
    });
  });
});
