import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { firstDisorder } from "../support/ids.ts";
import { countingKey, ID, ORDER } from "../support/mask-keys.ts";
import { exchange, serve, TOKEN } from "../support/serve.ts";
import { findProgram } from "../support/servers/processes.ts";
import { describeUnless } from "../support/servers/suite.ts";

const sequences = { tickets: "strict", orders: "block" };
const guarded = () => serve({ tokens: [TOKEN], sequences, maxNewScopes: 1, key: countingKey() });
const output = async (program, ...args) => (await promisify(execFile)(program, args)).stdout;

describe("commands", () => {
  test.each([
    ["PING\r\n", "+PONG\r\n"],
    ["\r\n  ping  hi\n", "$2\r\nhi\r\n"],
    ["SELECT 0\r\nCLIENT SETNAME a\r\n", "+OK\r\n+OK\r\n"],
    ["QUIT\r\nPING\r\n", "+OK\r\n"],
    ["INCR tickets\r\nPING\r\nINCRBY tickets 10\r\nINCR tickets:a:b\r\n", ":1\r\n+PONG\r\n:11\r\n:1\r\n"],
    ["*1\r\n$4\r\nNEXT\r\n", /^\$(18|19)\r\n\d+\r\n$/],
    ["next 2\r\n", /^\*2\r\n(\$(18|19)\r\n\d+\r\n){2}$/],
    ["NEXT 1 typeid user\r\n", /^\*1\r\n\$31\r\nuser_\w{26}\r\n$/],
    ["HELLO 3\r\n", /^%7\r\n.*proto\r\n:3\r\n/s],
    ["HELLO 4\r\n", /^-NOPROTO /],
    ["INFO\r\n", /\r\nloading:0\r\n/],
    ["SELECT 1\r\nPING\r\n", /^-INVALID_ARGUMENT .*\r\n\+PONG\r\n$/],
    ["NEXT 10001\r\n", /^-LIMIT_EXCEEDED .*1 to 10000/],
    ["INCRBY tickets -1\r\n", /^-INVALID_ARGUMENT /],
    ["INCR orders\r\n", /^-SETTINGS_MISMATCH .*block mode/],
    ["INCR other\r\n", /^-NOT_FOUND /],
    ["INCR tickets:\xff\r\n", /^-INVALID_ARGUMENT .*UTF-8/],
    ["INCR\r\n", "-INVALID_ARGUMENT Use INCR sequence[:scope].\r\n"],
    ["*1\r\n$7\r\na\r\n+OK!\r\n", /^-ERR unknown command [^\r\n]*\r\n$/],
    ["*1\r\n:1\r\nPING\r\n", /^-INVALID_ARGUMENT Protocol error[^\n]*\n$/],
    ["*1\r\n$99999\r\n", /^-LIMIT_EXCEEDED .*16384 bytes/],
    ["POST / HTTP/1.1\r\n\r\nINCR tickets\r\n", /^-INVALID_ARGUMENT .*not HTTP\.\r\n$/],
  ])("%j", async (sent, reply) => {
    const { respUrl } = await serve({ sequences, maxNewScopes: 1 });
    expect(await exchange(respUrl, sent)).toEqual(typeof reply === "string" ? reply : expect.stringMatching(reply));
  });

  test("a pipeline of several ticks' worth is answered in order", async () => {
    const { respUrl } = await serve({ sequences });
    const replies = await exchange(respUrl, `${"NEXT\r\n".repeat(3000)}NEXT 5000\r\nINCR tickets\r\n`.repeat(5));
    const ids = replies.match(/^\d+(?=\r)/gm).map(BigInt);
    expect([ids.length, firstDisorder(ids)]).toEqual([40_000, -1]);
    expect(replies.match(/^:\d+/gm)).toEqual([":1", ":2", ":3", ":4", ":5"]);
  });

  test("INCR is exact up to 2^63 - 1, and INCRBY is refused where its range would hold another shard's values", async () => {
    const store = memoryStore();
    await (await openSequence({ store, name: "tickets", strict: true, start: 2n ** 63n - 1n })).close();
    await (await openSequence({ store, name: "odd", strict: true, step: 2 })).close();
    const { respUrl } = await serve({ store, sequences: { tickets: "strict", odd: "strict" } });
    expect(await exchange(respUrl, "INCR tickets\r\n")).toBe(":9223372036854775807\r\n");
    expect(await exchange(respUrl, "INCR tickets\r\n")).toMatch(/^-COUNTER_EXHAUSTED /);
    expect(await exchange(respUrl, "INCRBY odd 2\r\n")).toMatch(/^-SETTINGS_MISMATCH .*step of 2/);
    expect(await exchange(respUrl, "INCR odd\r\n"), "the refused call used up nothing").toBe(":1\r\n");
  });
});

describe("real clients log in and draw", () => {
  test.each([2, 3])("redis, on RESP%i", async (RESP) => {
    const client = await createClient({ url: (await guarded()).respUrl, password: TOKEN, RESP }).connect();
    const replies = await Promise.all([
      client.sendCommand(["NEXT"]),
      client.incr("tickets"),
      client.incrBy("tickets", 5),
    ]);
    await client.close();
    expect(replies).toEqual([expect.stringMatching(/^\d{18,19}$/), 1, 6]);
  });

  test("ioredis", async () => {
    const client = new Redis((await guarded()).respUrl, { password: TOKEN, connectionName: "orders" });
    onTestFinished(() => client.disconnect());
    expect(await client.pipeline().call("NEXT", 2).incr("tickets:é").exec()).toEqual([
      [null, [expect.stringMatching(/^\d{18,19}$/), expect.any(String)]],
      [null, 1],
    ]);
  });

  describeUnless(findProgram("redis-cli") ? undefined : "redis-cli", "Redis's own tools", () => {
    test.each(["-2", "-3"])("redis-cli %s", async (version) => {
      const { port } = new URL((await guarded()).respUrl);
      expect(await output("redis-cli", version, "-p", port, "-a", TOKEN, "NEXT", "2")).toMatch(/^\d+\n\d+\n$/);
    });

    test("redis-benchmark", async () => {
      const { respUrl } = await guarded();
      await output(
        "redis-benchmark",
        "-p",
        new URL(respUrl).port,
        "-a",
        TOKEN,
        "-n",
        "3200",
        "-c",
        "4",
        "-P",
        "32",
        "INCR",
        "tickets",
      );
      expect(await exchange(respUrl, `AUTH ${TOKEN}\r\nINCR tickets\r\n`)).toBe("+OK\r\n:3201\r\n");
    });
  });

  const python = "/usr/bin/python3";
  describeUnless(spawnSync(python, ["-c", "import redis"]).status === 0 ? undefined : "python3-redis", "Python", () => {
    test("python3-redis", async () => {
      const { port } = new URL((await guarded()).respUrl);
      const program = `import redis
pipeline = redis.Redis(host="127.0.0.1", port=${port}, password="${TOKEN}").pipeline(transaction=False)
id, ticket = pipeline.execute_command("NEXT").incr("tickets").execute()
[token], [plain] = pipeline.execute_command("ENCODE", "order", ${ID}).execute_command("DECODE", "order", "${ORDER}").execute()
print(int(id), ticket, token.decode(), int(plain))`;
      expect(await output(python, "-c", program)).toMatch(new RegExp(`^\\d{18,19} 1 ${ORDER} ${ID}\n$`));
    });
  });
});
