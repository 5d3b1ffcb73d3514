// When to replace a worker that has ended. Each crash keeps a node out of use for a reserve, so a loop must slow down.

/** A worker that served for this long was not part of a crash loop. */
const STEADY_MS = 60_000;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 30_000;
const CRASH_LOOP_EXITS = 5;

export interface Restart {
  /** Exits in a row, this one included, with no steady worker between them. */
  readonly exits: number;
  readonly pauseMs: number;
  readonly isCrashLoop: boolean;
}

export function planRestart(previous: Restart | undefined, servedMs: number): Restart {
  const exits = previous === undefined || servedMs >= STEADY_MS ? 1 : previous.exits + 1;
  const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** (exits - 1), MAX_PAUSE_MS);
  return { exits, pauseMs, isCrashLoop: exits >= CRASH_LOOP_EXITS };
}
