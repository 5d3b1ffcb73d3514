// `graupel serve` as real processes, straight after a fence whose bar outlasts the default timeout of 60 s.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { call } from "../support/serve.ts";
import { startSidecar } from "../support/sidecar.ts";
import { tempDirectory } from "../support/temp.ts";
import { eventually } from "../support/time.ts";
import { runServe } from "../support/workers.ts";

/** Each of the first timers to fire, which are the pauses between tries, moves both clocks on by half a minute. */
const HURRY = `
  let aheadMs = 0;
  for (const clock of [Date, performance]) {
    const now = clock.now.bind(clock);
    clock.now = () => now() + aheadMs;
  }
  const { setTimeout } = globalThis;
  const hurried = (callback) => (...args) => {
    aheadMs = Math.min(aheadMs + 30_000, 210_000);
    callback(...args);
  };
  globalThis.setTimeout = (callback, ...rest) => setTimeout(hurried(callback), ...rest);`;

/** Bars a new store for three minutes, and hurries the clocks of each process that starts from now on. */
async function fenced() {
  const [store, preload] = [tempDirectory(), join(tempDirectory(), "hurry.cjs")];
  await graupel(["init", "--store", store]);
  await graupel(["fence", "--store", store, "--margin-ms", "180000"]);
  const { spareFloor } = JSON.parse((await graupel(["nodes", "--store", store, "--json"])).stdout);
  writeFileSync(preload, HURRY);
  vi.stubEnv("NODE_OPTIONS", `--require ${preload}`);
  return { flags: ["--store", store, "--port", "0"], barEndMs: Date.parse(spareFloor) };
}

describe.each([1, 2])("with --workers %i", (workers) => {
  test("it waits for the bar to lift, says why, and then serves", async () => {
    const { flags, barEndMs } = await fenced();
    const { url, log, stop } = await startSidecar([...flags, "--workers", `${workers}`]);
    onTestFinished(() => stop());
    const events = (wanted) => log.map((line) => JSON.parse(line)).filter(({ type }) => type === wanted);
    await eventually(() => expect(events("short-grants")).toHaveLength(workers));

    const message = expect.stringMatching(/^Not ready yet\. .*fenced.* for another [\d.]+ min/);
    expect(events("starting")).toMatchObject(Array(workers).fill({ level: "warn", message }));
    const { time } = await eventually(async () => layouts.default.decode((await call(url, "/v1/id")).json.id));
    expect(time.getTime()).toBeGreaterThanOrEqual(barEndMs);
    expect(await stop()).toBe(0);
  });

  test("it gives up at a --timeout-ms that was asked for, even one as long as the default", async () => {
    const { flags } = await fenced();
    expect(await runServe(...flags, "--workers", `${workers}`, "--timeout-ms", "60000")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^graupel: .*fenced.*\[NODES_EXHAUSTED\]\n$/m),
    });
  });
});
