// A clock's state as text: versioned JSON that names the kind of clock and its node.
import { checkFunction, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";

/** How a clock outlives its process. */
export interface SaveOptions {
  /** Text from `save()` or `persist`: every new stamp is after those it covers. `null` is as `undefined`. */
  readonly saved?: string | null | undefined;
  /**
   * For surviving a crash. Called before the clock issues a stamp that the last text does not cover, and must have
   * stored this text durably when it returns. If it throws, so does the call, and the clock does not move.
   */
  readonly persist?: ((saved: string) => void) | undefined;
}

export interface State {
  readonly stamp: unknown;
  readonly retired?: unknown;
}

export interface StateSaver {
  /** Still to be checked by the clock. */
  readonly restored: State | undefined;
  readonly toText: (state: State) => string;
  /** Absent when the caller gave no `persist`. */
  readonly persist: ((state: State) => void) | undefined;
}

const VERSION = 1;

export function damaged(reason: string, cause?: unknown): GraupelError {
  return new GraupelError("INVALID_STAMP", `The saved clock ${reason}. Pass the text that this clock saved.`, {
    cause,
  });
}

function restore(saved: string, clock: string, node: string | undefined): State {
  if (typeof saved !== "string") throw invalid("saved", saved, "the text from save() or persist");
  let record: State & Record<string, unknown>;
  try {
    record = Object(JSON.parse(saved));
  } catch (cause) {
    throw damaged("is not JSON", cause);
  }
  for (const [key, expected] of Object.entries({ v: VERSION, clock, node })) {
    if (record[key] !== expected) throw damaged(`has ${key} ${show(record[key])}, not ${show(expected)}`);
  }
  return record;
}

export function createStateSaver({ saved, persist }: SaveOptions, clock: string, node?: string): StateSaver {
  checkFunction("persist", persist);
  const toText = (state: State) => JSON.stringify({ v: VERSION, clock, node, ...state });
  return {
    restored: saved === undefined || saved === null ? undefined : restore(saved, clock, node),
    toText,
    persist:
      persist &&
      ((state) => {
        if (typeof Object(persist(toText(state))).then !== "function") return;
        throw new GraupelError("INVALID_ARGUMENT", "persist returned a promise. It must store the text, then return.");
      }),
  };
}
