// Replicated SQL servers, for vitest.
import { afterAll, beforeAll } from "vitest";
import { describeUnless } from "../support/servers/suite.ts";

/** Tests that share one pair, which `pair()` gives once they run. */
export function describePair(missing, name, start, body) {
  describeUnless(missing, name, () => {
    let pair;
    beforeAll(async () => {
      pair = await start();
    });
    afterAll(() => pair?.stop());
    body(() => pair);
  });
}
