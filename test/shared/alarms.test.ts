import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { getGenerator, openGenerator } from "../../src/index.ts";
import { down } from "../support/fake-store.ts";
import { fleet } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe.each(Object.entries({ openGenerator, getGenerator }))("with %s", (_, make) => {
  async function setUp(options) {
    const stderr = vi.spyOn(console, "error").mockImplementation(() => {});
    const { link, backUp } = fleet({}, {});
    const [{ store, faults }, wipe] = [link(), backUp()];
    const ids = await make({ store, create: true, neverUsed: true, ...options });
    onTestFinished(ids.close);
    await ids.nextAsync();
    return { ids, stderr, faults, wipe };
  }

  test("an alarm with no listener goes to stderr, once", async () => {
    const { stderr, wipe } = await setUp();
    wipe();
    await pass(10_000);
    expect(stderr.mock.calls).toEqual([[expect.stringMatching(/^graupel: The store has lost .* \[store-forgot]$/)]]);
  });

  test("news and warnings do not", async () => {
    const { ids, stderr, faults } = await setUp();
    faults.all = down;
    await pass(5000);
    expect(ids.status().renewalFailures).toBeGreaterThan(0);
    expect(stderr).not.toHaveBeenCalled();
  });

  test("an alarm with a listener goes to that alone", async () => {
    const onEvent = vi.fn();
    const { stderr, wipe } = await setUp({ onEvent });
    wipe();
    await pass(2000);
    expect(onEvent).toHaveBeenCalledWith(expect.objectContaining({ type: "store-forgot" }));
    expect(stderr).not.toHaveBeenCalled();
  });
});
