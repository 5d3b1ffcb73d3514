import { EventQueue, type ScheduledEvent } from "./event-queue.ts";
import { Random } from "./random.ts";

/** True time when a world begins: 2024-01-01T00:00:00Z. */
export const START_MS = 1_704_067_200_000;

/** The name of a check. README.md says what each one demands. */
export type Check = "duplicate" | "order" | "grant" | "value" | "false-alarm" | "progress" | "leak";

export interface Violation {
  readonly check: Check;
  readonly message: string;
  /** The key of the record whose history explains it, if one does. */
  readonly key: string | undefined;
}

export interface TraceLine {
  readonly atMs: number;
  readonly who: string;
  readonly text: string;
  readonly key: string | undefined;
}

/** True time, and the one order in which everything happens. Nothing in it reads a real clock or real randomness. */
export class World {
  readonly random: Random;
  readonly trace: TraceLine[] = [];
  /** Absent unless tracing, so that `log?.(…)` builds no text. It must never draw from `random`. */
  readonly log: ((who: string, text: string, key?: string) => void) | undefined;
  /** How often each thing happened: the proof that a run which passed was not an idle one. */
  readonly counts: Map<string, number> = new Map();
  nowMs: number = START_MS;
  /** The highest reading that any process has had from its wall clock. */
  highestClockMs: number = START_MS;
  /** While a process is held up inside a synchronous call: until when. */
  heldUpUntilMs: number | undefined;
  /** The first one. It ends the run. */
  violation: Violation | undefined;
  readonly #events = new EventQueue();
  #nonces = 0;

  constructor(seed: number, tracing = false) {
    this.random = new Random(seed);
    if (tracing) this.log = (who, text, key) => this.trace.push({ atMs: this.nowMs - START_MS, who, text, key });
  }

  at(atMs: number, action: () => void): ScheduledEvent {
    return this.#events.add(Math.max(atMs, this.nowMs), action);
  }

  after(ms: number, action: () => void): ScheduledEvent {
    return this.at(this.nowMs + ms, action);
  }

  nonce(): string {
    return `n${++this.#nonces}`;
  }

  count(what: string, times = 1): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + times);
  }

  /** Records and does not throw, since the code under test may be on the stack and would swallow it. */
  fail(check: Check, message: string, key?: string): void {
    if (this.violation !== undefined) return;
    this.violation = { check, message, key };
    this.log?.("checker", `${check}: ${message}`);
  }

  /** Lets `ms` pass. After each action, every promise that can settle does. */
  async run(ms: number): Promise<void> {
    const endMs = this.nowMs + ms;
    // A tick that is queued from a microtask runs once no microtask is left.
    await undefined;
    do await new Promise((resolve) => process.nextTick(resolve));
    while (this.#step(endMs));
    if (this.violation === undefined) this.nowMs = Math.max(this.nowMs, endMs);
  }

  /** Lets `ms` pass for everyone else, from inside one process's synchronous call. */
  holdUp(ms: number): void {
    if (this.heldUpUntilMs !== undefined) return;
    this.heldUpUntilMs = this.nowMs + ms;
    while (this.#step(this.heldUpUntilMs));
    this.nowMs = this.heldUpUntilMs;
    this.heldUpUntilMs = undefined;
  }

  #step(endMs: number): boolean {
    const next = this.violation === undefined ? this.#events.takeBefore(endMs) : undefined;
    if (next === undefined) return false;
    this.nowMs = next.atMs;
    next.action?.();
    return true;
  }
}
