// On a stand-in for the client. test/recipes/nestjs-prisma.test.ts runs Prisma itself.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { fillIds } from "../../src/integrations/prisma/index.ts";
import { readModels } from "../../src/integrations/prisma/schema.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";

const SCHEMA = `
model User {
  id       BigInt   @id @default(dbgenerated())
  settings Json?
  posts    Post[]
  profile  Profile?
  team     Team?
}
model Post {
  id     BigInt  @id @default(dbgenerated())
  data   String?
  author User?
}
model Profile {
  id    BigInt @id @default(dbgenerated())
  data  Json?
  posts Post[]
}
model Team {
  id    BigInt @id @default(autoincrement())
  users User[]
}
model Link {
  data Post?
  team Team?
  next Link?
}`;

const skip = Object.freeze(Object.create({ ifUndefined() {} }));
const counter = () => ({
  nextManyAsync: vi.fn(async (count) => Array.from({ length: count }, (_, n) => BigInt(n + 1))),
});
const clientOf = (inlineSchema) => ({ _engineConfig: { inlineSchema }, $extends: (extension) => extension });

/** Resolves to the arguments that Prisma would get. */
function send(call, args, { ids = counter(), options = {}, query = async (sent) => sent } = {}) {
  const [model, operation] = call.split(".");
  return fillIds(ids, options)(clientOf(SCHEMA)).query.$allModels.$allOperations({ model, operation, args, query });
}

/** Each case makes its arguments twice: with `id(n)` empty, as they are sent, and with it as they must arrive. */
async function check(_, call, argsWith) {
  const sent = argsWith(() => ({}));
  expect(await send(call, sent)).toStrictEqual(argsWith((n) => ({ id: BigInt(n) })));
}

describe("a new row gets an ID", () => {
  const where = { id: 77n };
  test.each([
    ["create", "User.create", (id) => ({ data: id(1) })],
    ["createMany", "User.createMany", (id) => ({ data: [id(1), id(2)] })],
    ["createMany of one object", "User.createMany", (id) => ({ data: id(1) })],
    ["createManyAndReturn", "User.createManyAndReturn", (id) => ({ data: [id(1), id(2)] })],
    ["upsert", "User.upsert", (id) => ({ where, create: id(1), update: {} })],
    ["a model whose own key is not ours", "Team.create", (id) => ({ data: { users: { create: id(1) } } })],
    [
      "a deep create, parents first",
      "User.create",
      (id) => ({ data: { ...id(1), posts: { create: [{ ...id(2), author: { create: id(3) } }, id(4)] } } }),
    ],
  ])("in %s", check);

  const nested = {
    create: (id) => ({ create: id(1) }),
    "a list of creates": (id) => ({ create: [id(1), id(2)] }),
    createMany: (id) => ({ createMany: { data: [id(1), id(2)], skipDuplicates: true } }),
    connectOrCreate: (id) => ({ connectOrCreate: [{ where, create: id(1) }] }),
    upsert: (id) => ({ upsert: [{ where, create: id(1), update: { author: { create: id(2) } } }] }),
    update: (id) => ({ update: [{ where, data: { author: { create: id(1) } } }] }),
  };
  describe.each([
    ["create", "User.create", (posts) => ({ data: { id: 77n, posts } })],
    ["update", "User.update", (posts) => ({ where, data: { posts } })],
    ["an upsert's create", "User.upsert", (posts) => ({ where, create: { id: 77n, posts }, update: {} })],
    ["an upsert's update", "User.upsert", (posts) => ({ where, create: { id: 77n }, update: { posts } })],
    ["an update of one related row", "Post.update", (posts) => ({ data: { author: { update: { posts } } } })],
    ["the same in data", "Post.update", (posts) => ({ data: { author: { update: { data: { posts } } } } })],
    ["the same with where", "User.update", (posts) => ({ data: { profile: { update: { where, data: { posts } } } } })],
  ])("under %s", (_, call, around) => {
    test.each(Object.entries(nested))("in %s", (name, write) => check(name, call, (id) => around(write(id))));
  });

  test.each([
    ["a relation", "Link.update", (id) => ({ data: { next: { update: { data: { create: id(1) } } } } })],
    ["a string", "Link.update", (id) => ({ data: { data: { update: { data: { author: { create: id(1) } } } } } })],
  ])("where the field named data is %s", check);

  test.each([undefined, skip])("in place of %o", async (id) => {
    expect(await send("User.create", { data: { id } })).toEqual({ data: { id: 1n } });
  });

  test("from a generator on demand, which has no grant yet", async () => {
    const ids = await openGenerator({ store: memoryStore(), onDemand: true });
    onTestFinished(() => ids.close());
    const { data } = await send("User.createMany", { data: Array.from({ length: 10_000 }, () => ({})) }, { ids });
    expect(new Set(data.map(({ id }) => id)).size).toBe(10_000);
  });

  test("from one call to the generator for the whole write", async () => {
    const ids = counter();
    await send("User.create", { data: { posts: { create: [{}, {}] } } }, { ids });
    expect(ids.nextManyAsync.mock.calls).toEqual([[3]]);
  });
});

describe("nothing is changed or minted", () => {
  const write = () => ({ posts: { create: {} } });
  test.each([
    ["an ID that the caller gave", "User.createMany", () => ({ data: [{ id: 7n }, { id: 0n }, { id: 0 }] })],
    ["a null ID, which Prisma refuses", "User.create", () => ({ data: { id: null } })],
    ["a model whose key is not ours", "User.update", () => ({ data: { team: { create: {} } } })],
    ["a JSON field", "User.update", () => ({ data: { settings: { create: {}, ...write() } } })],
    ["a JSON field named data", "Profile.update", () => ({ data: { data: write() } })],
    ["it beside another field", "User.update", () => ({ data: { profile: { update: { id: 7n, data: write() } } } })],
    ["it inside data", "User.update", () => ({ data: { profile: { update: { data: { data: write() } } } } })],
    [
      "it alone, with no write in it",
      "User.update",
      () => ({ data: { profile: { update: { data: { create: {} } } } } }),
    ],
    [
      "rows that exist",
      "User.update",
      () => ({ data: { posts: { connect: {}, updateMany: { data: {} }, set: [{}] } } }),
    ],
    ["Prisma.skip", "User.update", () => ({ data: { posts: { create: skip }, profile: skip } })],
    ["updateMany", "User.updateMany", () => ({ data: {} })],
    ["a read", "User.findMany", () => ({ where: write() })],
    ["no arguments", "User.create", () => ({})],
    ["malformed rows", "User.createMany", () => ({ data: [null, 7, "text", [{}]] })],
    ["names on every object", "User.update", () => ({ data: { valueOf: { create: {} } } })],
  ])("for %s", async (_, call, args) => {
    const ids = { nextManyAsync: () => Promise.reject(new Error("minted")) };
    expect(await send(call, args(), { ids })).toStrictEqual(args());
  });

  test("for a model in except, though the rows under it get theirs", async () => {
    const sent = await send("User.create", { data: write() }, { options: { except: ["User"] } });
    expect(sent).toStrictEqual({ data: { posts: { create: { id: 1n } } } });
  });
});

describe("a write is refused before Prisma sees it", () => {
  const query = () => Promise.reject(new Error("sent"));

  test("when the generator gives no IDs", async () => {
    const ids = await openGenerator({ store: memoryStore() });
    await ids.close();
    await expect(send("User.create", { data: {} }, { ids, query })).rejects.toEqual(refusal("CLOSED"));
  });

  test.each([{}, { where: undefined }])("when data may be a JSON field or a nested write, beside %o", async (rest) => {
    const args = { data: { profile: { update: { ...rest, data: { posts: { create: {} } } } } } };
    await expect(send("User.update", args, { query })).rejects.toEqual(
      refusal("INVALID_ARGUMENT", /Profile.*where: {}/),
    );
  });
});

describe("the schema", () => {
  const keysOf = (body, except = []) => readModels(`${SCHEMA}\nmodel It {\n${body}\n}`, except).get("It").keys;

  test.each([
    ["id BigInt @id @default(dbgenerated())", ["id"]],
    ['\tkey\tBigInt\t@map("a//b}") @default( dbgenerated( ) ) @id(map: "pk") @db.BigInt // }\r', ["key"]],
    ["größe BigInt @id @default(value: dbgenerated())", ["größe"]],
    ['note String @default("\\"}")\n/* } */\n/// }\nid BigInt @id @default(dbgenerated())', ["id"]],
    ["id BigInt @default(dbgenerated())\nv BigInt @default(1)\n@@id([id, v])", ["id"]],
    ['id BigInt @default(dbgenerated())\nat DateTime\n@@id(name: "k", fields: [at, id(sort: Desc)])', ["id"]],
    ["id BigInt @id", []],
    ["id BigInt @id @default(autoincrement())", []],
    ['id BigInt @id @default(dbgenerated("graupel_next_id()"))', []],
    ["id BigInt @id // @default(dbgenerated())", []],
    ["id Int @id @default(1)", []],
    ["id String @id @default(dbgenerated())", []],
    ["id Int @id\ntotal BigInt @default(dbgenerated())\ncount BigInt @default(0)", []],
  ])("%j takes IDs in %j", (body, keys) => {
    expect(keysOf(body)).toEqual(keys);
  });

  test.each(["0", "1", "-1", '"1"', 'dbgenerated("0")'])("is refused if a key defaults to %s", (constant) => {
    expect(() => keysOf(`id BigInt @id @default(${constant})`)).toThrow(refusal("INVALID_ARGUMENT", /It\.id.*except/));
  });

  test("may have such a key in a model that is in except", () => {
    expect(keysOf("id BigInt @id @default(1)", ["It"])).toEqual([]);
  });
});

test.each([
  ["a generator that was not awaited", () => fillIds(Promise.resolve(counter())), /once awaited/],
  ["no generator", () => fillIds(), /takes a generator/],
  ["a misspelt option", () => fillIds(counter(), { exclude: [] }), /no "exclude"/],
  ["one name for a list", () => fillIds(counter(), { except: "User" }), /an array/],
  ["a name that is no model's", () => fillIds(counter(), { except: ["user"] })(clientOf(SCHEMA)), /"user"/],
  ["a schema with no key of ours", () => fillIds(counter())(clientOf("model A {\nid Int @id\n}")), /No model/],
  ["a client that hides its schema", () => fillIds(counter())({}), /cannot read/],
])("%s is refused at once", (_, call, message) => {
  expect(call).toThrow(refusal("INVALID_ARGUMENT", message));
});
