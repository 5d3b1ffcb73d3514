import { GraupelError } from "../core/errors.ts";
import { showDuration, showTime } from "../core/show.ts";
import { outOfRange, tickStartMs } from "../layout/timeline.ts";
import type { GrantSource } from "../lease/grant.ts";
import type { Refusal } from "./minter.ts";
import type { GeneratorSettings } from "./settings.ts";

/** A timer that is this late was held up by more than a busy machine. */
const BLOCKED_MS = 100;

/** Puts a refusal into words. */
export function refusalError(refusal: Refusal, settings: GeneratorSettings, source: GrantSource): GraupelError {
  const { shape, maxRollbackMs } = settings;
  const { failure, busy } = source.attempts;
  const lastAttempt = showLastAttempt(failure);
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
        `The clock shows ${showTime(refusal.nowMs)}, ${showDuration(refusal.behindMs)} before a time that this node has used; maxRollbackMs allows ${showDuration(maxRollbackMs)}. Fix the clock, or wait ${showDuration(refusal.waitMs)} for it to catch up. If it is right now and ran ahead before, ${ROLLBACK_REMEDIES[rollbackCase(refusal, settings)]}${lastAttempt}`,
        { retryAfterMs: refusal.waitMs },
      );
    case "no-grant":
      // Nothing else tells an on-demand caller of a wrong password or a missing namespace.
      if (settings.onDemand && failure?.retryable === false && !busy) return failure;
      return noGrantError(`${whyNoGrant(refusal, settings)} ${whatNext(source)}`, failure);
    case "not-open":
      return notOpenError(refusal.failure, "Await its ready() at start-up, or mint with nextAsync(), which opens it.");
    case "out-of-range":
      return outOfRange(shape, refusal.nowMs);
    case "closed":
      return closedError();
  }
}

export function closedError(): GraupelError {
  return new GraupelError("CLOSED", "This generator is closed. Close it last, after whatever still mints.");
}

export function notOpenError(failure: GraupelError | undefined, remedy: string): GraupelError {
  return noGrantError(`This generator is not open yet. ${remedy}`, failure);
}

function noGrantError(message: string, failure: GraupelError | undefined): GraupelError {
  const options = { cause: failure, retryAfterMs: failure?.retryAfterMs };
  return new GraupelError("GRANT_EXPIRED", message + showLastAttempt(failure), options);
}

function showLastAttempt(failure: GraupelError | undefined): string {
  return failure ? ` The last attempt failed: ${failure.message}` : "";
}

type NoGrant = Extract<Refusal, { reason: "no-grant" }>;

function whyNoGrant({ grant, ranOut, nowMs }: NoGrant, { shape }: GeneratorSettings): string {
  const fact = `This generator has no grant for its next ID, at ${showTime(nowMs)}`;
  if (grant === undefined) return `${fact}.`;
  if (ranOut === "ticks") return `${fact}: every tick that it owns is full.`;
  if (grant.lag === undefined) return `${fact}.`;
  const ageMs = nowMs - tickStartMs(shape, grant.frontier);
  return `${fact}: its lag has run out. Its last tick is ${showDuration(ageMs)} old, and maxLagMs allows ${showDuration(grant.lag.maxMs)}.`;
}

function whatNext({ overdueMs }: GrantSource): string {
  if (overdueMs < BLOCKED_MS) return "It is asking for one; nextAsync() waits for it.";
  return `No renewal could run, because the event loop was blocked, or the process paused, for ${showDuration(overdueMs)} or more. Call nextAsync() now and then, or allow for such a job with maxLagMs.`;
}

const ROLLBACK_REMEDIES = {
  pinned: "this node is used up until then: open the generator on another node.",
  waits: "maxRollbackWaitMs lets the generator go on from another node instead.",
  moves: "the generator goes on from another node, and is asking for one; nextAsync() waits for it.",
};

function rollbackCase({ waitMs }: { waitMs: number }, settings: GeneratorSettings): keyof typeof ROLLBACK_REMEDIES {
  return settings.pinned ? "pinned" : waitMs > settings.maxRollbackWaitMs ? "moves" : "waits";
}
