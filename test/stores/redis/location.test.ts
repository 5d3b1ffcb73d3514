// A client's selected database and its keyPrefix, beside URLs and beside the last release.
import { once } from "node:events";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { openSequence } from "../../../src/sequence/index.ts";
import { redisStore } from "../../../src/stores/redis/index.ts";
import { refusal } from "../../support/errors.ts";
import { buildRelease, missingRelease } from "../../support/release.ts";
import { command } from "../../support/servers/redis-admin.ts";
import { describeServer } from "../../support/servers/suite.ts";
import { closing, failureOf, PASSWORD, PATIENT, withLogin } from "../../support/stores.ts";

const DRIVERS = {
  async redis(url, options) {
    const client = await createClient({ url, ...options }).connect();
    return closing(client, () => client.destroy());
  },
  async ioredis(url, options) {
    const client = closing(new Redis(url, options), () => client.disconnect());
    await client.ping();
    return client;
  },
};

const selecting = (driver, database) => async (url) => {
  const client = await DRIVERS[driver](url);
  await client.select(database);
  return client;
};
const prefixing = (driver, keyPrefix) => (url) => DRIVERS[driver](url, { keyPrefix });

/** The clients whose base location is `graupel` in database 0, and where their commands go. */
const MOVED = [
  { name: "redis after select(3)", connect: selecting("redis", 3), database: 3, prefix: "graupel" },
  { name: "ioredis after select(3)", connect: selecting("ioredis", 3), database: 3, prefix: "graupel" },
  { name: "redis with a keyPrefix", connect: prefixing("redis", "shop:"), database: 0, prefix: "shop:graupel" },
];

const today = { openSequence: (options) => openSequence({ ...options, neverUsed: true }), redisStore };

/** The next value of one sequence, which is made if it is not there. */
async function draw(version, source) {
  const store = closing(version.redisStore(source, PATIENT));
  const sequence = await version.openSequence({ store, name: "orders", create: true, strict: true });
  return Number(await sequence.next().finally(() => sequence.close()));
}

describeServer("redis", "the store of a Redis client", (server) => {
  const urlOf = ({ database, prefix }) => `${server().url}/${database}?prefix=${prefix}`;
  beforeEach(() => command(server().port, "FLUSHALL"));

  test.each(MOVED)("of $name has one counter with the URL of where its commands go", async (client) => {
    expect(await draw(today, await client.connect(server().url))).toBe(1);
    expect(await draw(today, urlOf(client))).toBe(2);
    expect(await draw(today, await client.connect(server().url))).toBe(3);
  });

  test("has one counter under both drivers with one keyPrefix, and another under another", async () => {
    expect(await draw(today, await prefixing("ioredis", "shop:")(server().url))).toBe(1);
    expect(await draw(today, await prefixing("redis", Buffer.from("shop:"))(server().url))).toBe(2);
    expect(await draw(today, await prefixing("redis", "blog:")(server().url))).toBe(1);
  });

  test("is refused if the keyPrefix is not text", () => {
    const client = createClient({ keyPrefix: Buffer.from([0xff]) });
    expect(() => redisStore(client)).toThrow(refusal("INVALID_ARGUMENT", /keyPrefix/));
  });

  test.each(MOVED)("of $name writes nothing until its first swap", async ({ connect }) => {
    const store = closing(redisStore(await connect(server().url), PATIENT));
    await Promise.all([store.get("a"), store.list(""), store.diagnose()]);
    expect(await command(server().port, "INFO", "keyspace")).not.toContain("keys=");
  });

  test("is in the database that ioredis has selected, while it reconnects", async () => {
    await draw(today, `${server().url}/3`);
    const client = await selecting("ioredis", 3)(server().url);
    client.disconnect(true);
    await once(client, "connecting");
    expect(await closing(redisStore(client, PATIENT)).get("default/meta")).toBeDefined();
  });

  test("is in the database that ioredis has selected, and adds nothing to its open transaction", async () => {
    await draw(today, `${server().url}/3`);
    const client = await selecting("ioredis", 3)(server().url);
    await client.multi({ pipeline: false });
    expect(await draw(today, client)).toBe(2);
    expect(await client.exec()).toEqual([]);
  });

  test("opens while the client is blocked in a command of its own", async () => {
    const client = await DRIVERS.redis(`${server().url}/3`);
    client.blPop("jobs", 0).catch(() => {});
    expect(await draw(today, client)).toBe(1);
    expect(await draw(today, `${server().url}/3`)).toBe(2);
  });

  test("needs no rights outside the client's keyPrefix, nor more than the documented commands", async () => {
    const rights = "~shop:* +eval +hget +hmget +hset +zadd +zrangebylex +time +info +config|get";
    await command(server().port, "ACL", "SETUSER", "shop", "on", `>${PASSWORD}`, ...rights.split(" "));
    expect(await draw(today, await prefixing("redis", "shop:")(withLogin(server().url, "shop", PASSWORD)))).toBe(1);
  });

  describe.each(MOVED)("of $name, if its base location is in use,", (moved) => {
    const client = () => moved.connect(server().url);
    beforeEach(() => draw(today, server().url).then(() => {}));

    test("stays there, with a warning that names its URL", async () => {
      expect(await draw(today, await client())).toBe(2);
      const findings = await closing(redisStore(await client(), PATIENT)).diagnose();
      const { level, remedy } = findings.find(({ subject }) => subject === "location");
      expect(level).toBe("warn");
      expect(await draw(today, server().url + /ends with (\S+)\. /.exec(remedy)[1])).toBe(3);
    });

    test("is refused if the other location is in use too, until one is deleted", async () => {
      expect(await draw(today, urlOf(moved))).toBe(1);
      await expect(draw(today, await client())).rejects.toEqual(refusal("STORE_DAMAGED", /two stores/));
      await command(server().port, "DEL", "graupel:values", "graupel:keys");
      expect(await draw(today, await client())).toBe(2);
    });

    test("goes on with its counter after it is moved as the docs say", async () => {
      for (const key of ["values", "keys"]) {
        const target = [`${moved.prefix}:${key}`, "DB", moved.database, "REPLACE"];
        await command(server().port, "COPY", `graupel:${key}`, ...target);
      }
      await command(server().port, "DEL", "graupel:values", "graupel:keys");
      expect(await draw(today, await client())).toBe(2);
      expect(await draw(today, urlOf(moved))).toBe(3);
    });
  });

  // CI allows this skip, since it may run on a shallow clone.
  describe.skipIf(missingRelease())("beside the last release, which closes the location that it leaves,", () => {
    let release;
    beforeAll(async () => {
      const built = await buildRelease();
      release = { ...built.load("graupel/sequence"), ...built.load("graupel/stores") };
    });

    async function drawInTurn(versions, { connect }) {
      const values = [];
      for (const version of versions) values.push(await draw(version, await connect(server().url)));
      return values;
    }

    /** Draws from the URL that the refusal of `url` names. */
    async function drawAsAdvised(url) {
      const error = await failureOf(draw(today, url));
      expect(error).toEqual(refusal("STORE_DAMAGED", /would repeat its IDs/));
      return draw(today, server().url + /end the URL with (\S+)\. /.exec(error.message)[1]);
    }

    test.each(MOVED)("of $name has one counter where its commands go, and none by the other URL", async (moved) => {
      expect(await drawInTurn([release, today, release, today], moved)).toEqual([1, 2, 3, 4]);
      expect(await drawAsAdvised(server().url)).toBe(5);
    });

    test.each(MOVED)("of $name has one counter in its base location, and none by the other URL", async (moved) => {
      await draw(release, server().url);
      expect(await drawInTurn([today, release, today], moved)).toEqual([2, 3, 4]);
      expect(await drawAsAdvised(urlOf(moved))).toBe(5);
    });

    test.each(MOVED)("of $name has one counter if this version begins it", async (moved) => {
      expect(await drawInTurn([today, release, today], moved)).toEqual([1, 2, 3]);
    });

    test("is not begun again in a second database by a client that moves between them", async () => {
      const client = await selecting("ioredis", 3)(server().url);
      await draw(release, client);
      await client.select(5);
      await expect(draw(today, client)).rejects.toEqual(refusal("STORE_DAMAGED", /database 3.*database 5/));
    });
  });
});
