import { GraupelError } from "../core/errors.ts";
import { showDuration, showTime } from "../core/show.ts";
import { outOfRange } from "../layout/timeline.ts";
import type { MinterSettings, Refusal } from "./minter.ts";

/** Puts a refusal into words. `failure` is why the last renewal or claim failed, if it did. */
export function refusalError(
  refusal: Refusal,
  { shape, maxRollbackMs }: MinterSettings,
  failure: GraupelError | undefined,
): GraupelError {
  switch (refusal.reason) {
    case "full":
      return new GraupelError(
        "SEQUENCE_EXHAUSTED",
        `This ${shape.tickMs} ms tick holds ${shape.sequence.size} IDs, and too few are left. The next starts in ${showDuration(refusal.waitMs)}: use nextAsync() or nextManyAsync(), which wait for it.`,
        { retryAfterMs: refusal.waitMs },
      );
    case "too-far-ahead":
      return new GraupelError(
        "SEQUENCE_EXHAUSTED",
        `The sequence is used up on every tick to ${showDuration(maxRollbackMs)} (maxRollbackMs) ahead of the clock, which shows ${showTime(refusal.nowMs)}. Check that the clock is running, or spread the load over more generators.`,
        { retryAfterMs: refusal.waitMs },
      );
    case "rollback":
      return new GraupelError(
        "CLOCK_ROLLBACK",
        `The clock shows ${showTime(refusal.nowMs)}, ${showDuration(refusal.behindMs)} before a time that this node has used; maxRollbackMs allows ${showDuration(maxRollbackMs)}. Fix the clock, or wait ${showDuration(refusal.waitMs)} for it to catch up.`,
        { retryAfterMs: refusal.waitMs },
      );
    case "no-grant":
      return new GraupelError(
        "GRANT_EXPIRED",
        `This generator has no grant for its next ID, at ${showTime(refusal.nowMs)}, and is asking for one; nextAsync() waits for it.${failure ? ` The last attempt failed: ${failure.message}` : ""}`,
        { cause: failure, retryAfterMs: failure?.retryAfterMs },
      );
    case "out-of-range":
      return outOfRange(shape, refusal.nowMs);
    case "closed":
      return new GraupelError("CLOSED", "This generator is closed. Close it last, after whatever still mints.");
  }
}
