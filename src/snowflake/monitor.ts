import type { BaseEvent } from "../core/events.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration, showTime } from "../core/show.ts";
import { endingFromMs, endMs } from "../layout/timeline.ts";
import type { LeaseEvent } from "../lease/events.ts";
import type { Minter, MinterSettings, Refusal } from "./minter.ts";

/** What a generator did about a clock that stepped back. */
type Response = "continued" | "changed-generation" | "refused";

type MinterEvent =
  | (BaseEvent<"clock-stepped-back"> & { readonly byMs: number; readonly response: Response })
  | (BaseEvent<"lagging"> & { readonly maxLagMs: number })
  | (BaseEvent<"caught-up"> & { readonly lagMs: number })
  | (BaseEvent<"stalled"> & { readonly stalls: number })
  | (BaseEvent<"layout-ending"> & { readonly end: string });

/** What a generator reports through `onEvent`. docs/errors.md lists each type. */
export type GeneratorEvent = MinterEvent | LeaseEvent;

const DAY_MS = 86_400_000;
const STALL_REPORT_INTERVAL_MS = 1000;

const RESPONSES: Record<Response, string> = {
  continued: "Minting goes on from the last tick.",
  "changed-generation": "Minting goes on under another generation: IDs stay unique, but are lower than before.",
  refused: "Minting is refused until it catches up.",
};

/** Counts what happens to a minter, and picks what is news, so that a fault met a million times a second is one event. */
export class Monitor {
  /** Ticks on which the sequence ran out. */
  stalls = 0;
  /** Steps back of the clock. */
  rollbacks = 0;
  readonly #settings: MinterSettings;
  readonly #runtime: Runtime;
  #response: Response | undefined;
  /** The most that IDs have lagged since they left the clock; 0 while they follow it. */
  #longestLagMs = 0;
  #stalledTick = Number.NaN;
  #nextStallReportMs = Number.NEGATIVE_INFINITY;
  #nextEndReportMs: number;

  constructor(settings: MinterSettings, runtime: Runtime) {
    this.#settings = settings;
    this.#runtime = runtime;
    this.#nextEndReportMs = endingFromMs(settings.shape);
  }

  /** Whether a tick that follows the clock would be no news: no fault is under way, and no report is due. */
  isQuietAt(nowMs: number): boolean {
    return this.#response === undefined && this.#longestLagMs === 0 && nowMs < this.#nextEndReportMs;
  }

  /** The news, if any, in an advance at a reading `behindMs` below the highest. */
  observe(nowMs: number, behindMs: number, minter: Minter, refusal: Refusal | undefined): MinterEvent | undefined {
    return (
      this.#observeClock(behindMs, refusal) ??
      (refusal === undefined ? this.#observeLag(nowMs, minter) : this.#observeStall(minter.tick, refusal)) ??
      this.observeEnd(nowMs)
    );
  }

  /** Once a day. */
  observeEnd(nowMs: number): MinterEvent | undefined {
    if (!(nowMs >= this.#nextEndReportMs)) return undefined;
    this.#nextEndReportMs = nowMs + DAY_MS;
    const end = showTime(endMs(this.#settings.shape));
    return { type: "layout-ending", level: "alarm", message: `The layout mints nothing from ${end} on.`, end };
  }

  /** Once a step, and again if the step grows past bearing. */
  #observeClock(byMs: number, refusal: Refusal | undefined): MinterEvent | undefined {
    if (byMs <= 0 || refusal?.reason === "out-of-range") {
      this.#response = undefined;
      return undefined;
    }
    const large = byMs > this.#settings.maxRollbackMs;
    const response = !large ? "continued" : refusal === undefined ? "changed-generation" : "refused";
    const reported = this.#response;
    if (response === reported || (response === "continued" && reported !== undefined)) return undefined;
    if (reported === undefined) this.rollbacks++;
    this.#response = response === "changed-generation" ? undefined : response;
    const message = `The clock stepped back by ${showDuration(byMs)}. ${RESPONSES[response]}`;
    return { type: "clock-stepped-back", level: large ? "alarm" : "warn", message, byMs, response };
  }

  /** When a lease's IDs leave the clock, and when they are back. Those of a short grant lag as a matter of course. */
  #observeLag(nowMs: number, minter: Minter): MinterEvent | undefined {
    const { grant, tick } = minter;
    const { shape } = this.#settings;
    const before = this.#longestLagMs;
    const lagMs = grant?.short ? 0 : (minter.clockTickAt(nowMs) - tick) * shape.tickMs;
    this.#longestLagMs = lagMs > 0 ? Math.max(before, lagMs) : 0;
    if (before === 0 && lagMs > 0) {
      const maxLagMs = grant?.lag?.maxMs ?? 0;
      const message = `The grant has not been renewed, so IDs no longer follow the clock. They may lag it by ${showDuration(maxLagMs)}.`;
      return { type: "lagging", level: "warn", message, maxLagMs };
    }
    if (before === 0 || lagMs > 0) return undefined;
    const message = `There is a new grant. IDs had lagged the clock by up to ${showDuration(before)}.`;
    return { type: "caught-up", level: "info", message, lagMs: before };
  }

  /** Once a second. */
  #observeStall(tick: number, refusal: Refusal | undefined): MinterEvent | undefined {
    if ((refusal?.reason !== "full" && refusal?.reason !== "too-far-ahead") || tick === this.#stalledTick) {
      return undefined;
    }
    this.#stalledTick = tick;
    const stalls = ++this.stalls;
    const nowMs = this.#runtime.monotonicMs();
    if (nowMs < this.#nextStallReportMs) return undefined;
    this.#nextStallReportMs = nowMs + STALL_REPORT_INTERVAL_MS;
    return {
      type: "stalled",
      level: "warn",
      message: "A tick's sequence is used up, so calls wait for the next.",
      stalls,
    };
  }
}
