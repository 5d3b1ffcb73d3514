// A strict sequence with many scopes, and a leased generator on the same URL:
// node stress.js crowd URL CALLERS, or node stress.js outage URL RETURN_AT_UNIX_MS
import { setTimeout as sleep } from "node:timers/promises";
import { openGenerator } from "graupel";
import { openSequence } from "graupel/sequence";
import { answer } from "../timing.ts";

export interface Stressed {
  /** What the crowd took, or the time from the store's return until the last call that was slow or failed had ended. */
  readonly seconds: number;
  readonly failed: number;
  readonly peakMiB: number;
  /** For how long the generator's `next()` threw. */
  readonly refusedMs: number;
  /** From the store's return to the generator's next grant. */
  readonly renewedMs: number;
  /** Attempts to renew that failed after that grant. */
  readonly failedRenewals: number;
}

const CROWD_SCOPES = 10_000;
const OUTAGE_SCOPES = 20_000;
const CALLS_A_SECOND = 150;
/** That of a generator that has run for a while. The first reserve would not outlast the outage, whatever the load. */
const RESERVE_MS = 60_000;
const SLOW_CALL_MS = 1000;
/** The load goes on until it has been served normally for this long, or until `MAX_RECOVERY_MS` after the return. */
const NORMAL_MS = 10_000;
const MAX_RECOVERY_MS = 75_000;

const [subject, store = "", argument] = process.argv.slice(2);
const returnMs = subject === "outage" ? Number(argument) : 0;
const options = { store, create: true, neverUsed: true, onEvent() {} };
const ids = await openGenerator({ ...options, reserveMs: subject === "outage" ? RESERVE_MS : undefined });
const sequence = await openSequence({ ...options, name: `${subject}-${argument}`, strict: true });
const seen = { failed: 0, peakMiB: 0, refusedMs: 0, renewedMs: 0, failedRenewals: 0 };

let [lookedMs, grantsAtReturn, failuresInOutage] = [Date.now(), 0, 0];
setInterval(() => {
  const [nowMs, { claims, renewals, renewalFailures }] = [Date.now(), ids.status()];
  try {
    ids.next();
  } catch {
    seen.refusedMs += nowMs - lookedMs;
  }
  if (nowMs < returnMs) grantsAtReturn = claims + renewals;
  if (claims + renewals === grantsAtReturn) [seen.renewedMs, failuresInOutage] = [nowMs - returnMs, renewalFailures];
  seen.failedRenewals = renewalFailures - failuresInOutage;
  seen.peakMiB = Math.max(seen.peakMiB, process.memoryUsage.rss() / 2 ** 20);
  lookedMs = nowMs;
}, 20);

/** Whether the call was served. */
async function draw(scope: number): Promise<boolean> {
  try {
    await sequence.scope(`conversation:${scope}`).next();
    return true;
  } catch {
    seen.failed++;
    return false;
  }
}

async function crowd(callers: number): Promise<number> {
  const startMs = performance.now();
  let scope = 0;
  const caller = async () => {
    while (scope < CROWD_SCOPES) await draw(scope++);
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return performance.now() - startMs;
}

/** Calls come at their rate whether or not earlier ones have been answered, as a service's requests do. */
async function outage(): Promise<number> {
  const startMs = Date.now();
  /** Oldest first. */
  const waiting = new Set<{ sinceMs: number }>();
  let [calls, troubleMs] = [0, returnMs];
  for (; Date.now() < Math.min(troubleMs + NORMAL_MS, returnMs + MAX_RECOVERY_MS); await sleep(5)) {
    for (; calls < ((Date.now() - startMs) * CALLS_A_SECOND) / 1000; calls++) {
      const call = { sinceMs: Date.now() };
      waiting.add(call);
      void draw(Math.floor(Math.random() * OUTAGE_SCOPES)).then((served) => {
        waiting.delete(call);
        if (!served) troubleMs = Math.max(troubleMs, Date.now());
      });
    }
    const [oldest] = waiting;
    if (oldest && Date.now() - oldest.sinceMs > SLOW_CALL_MS) troubleMs = Math.max(troubleMs, Date.now());
  }
  return troubleMs - returnMs;
}

const ms = await (subject === "outage" ? outage() : crowd(Number(argument)));
answer({ seconds: ms / 1000, ...seen } satisfies Stressed);
// A process that has not recovered would take minutes to drain.
process.exit();
