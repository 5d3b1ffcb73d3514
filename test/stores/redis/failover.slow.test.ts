// The set-ups that the chaos run uses really lose writes, and each loss starts a term.
import { expect, onTestFinished, test } from "vitest";
import { startLoneRedis, startRedisUnderSentinel } from "../../support/replication/redis.ts";
import { missingSentinelProgram } from "../../support/servers/redis-sentinel.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { open } from "../../support/stores.ts";
import { eventually } from "../../support/time.ts";
import { recordTerm } from "./support.ts";

describeUnless(missingSentinelProgram(), "a failover that loses a write starts a new term", () => {
  test.each([
    ["under Sentinel, there and back", startRedisUnderSentinel, [true, false]],
    ["on a lone server", startLoneRedis, [false, false]],
  ])("%s", async (_, start, rounds) => {
    const redis = await start();
    onTestFinished(redis.stop);
    const [store, plain] = [await open(redis.url), await open(redis.plainUrl)];
    let term = await recordTerm(store);
    for (const keepOldPrimary of rounds) {
      await redis.caughtUp();
      await redis.cutReplication();
      expect(await store.swap("lost", undefined, "x", { guard: { term: term.id } })).toBe(true);
      const { oldPrimaryUrl } = await redis.failOver({ keepOldPrimary });
      await eventually(async () => expect(await store.list("")).toEqual([{ key: "meta", value: term.id }]));
      expect(await plain.get("lost")).toBeUndefined();
      expect(await store.swap("lost", undefined, "x", { guard: { term: term.id } })).toBe(false);
      if (keepOldPrimary)
        expect(await (await open(oldPrimaryUrl, { allowDataLoss: true })).swap("lost", "x", "y")).toBe(true);
      term = await recordTerm(store, term);
      expect(term).toMatchObject({ continues: false, volatile: true });
      await redis.rejoin();
    }
  });
});
