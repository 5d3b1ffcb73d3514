// A vector clock: one event may have caused another exactly when its stamp is before the other's.
import { checkOptions, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import { createStateSaver, damaged, type SaveOptions } from "./saved.ts";
import { checkCounter, checkNode, counterAfter, reserveFrom } from "./stamp.ts";

/** A counter for each participant, by name; one that is absent counts as 0. Plain data, fit for JSON. */
export type VectorStamp = Readonly<Record<string, number>>;

/** How the first of two stamps stands to the second. `concurrent` means that neither event knew of the other. */
export type VectorOrder = "before" | "after" | "equal" | "concurrent";

/** What `createVectorClock` takes. */
export interface VectorClockOptions extends SaveOptions {
  /** This participant's name, of 1 to 128 characters, which no other uses or has used. */
  readonly node: string;
}

/** Issues stamps that tell whether one event may have caused another, or the two were concurrent. */
export interface VectorClock {
  /** Stamps a local event, or the sending of a message. */
  tick(): VectorStamp;
  /** Stamps the receipt of a message. Throws `INVALID_STAMP`, or `LIMIT_EXCEEDED` past 1,024 names, and does not move. */
  receive(remote: VectorStamp): VectorStamp;
  /**
   * Leaves a participant out of every later stamp, for good. From then on compare with this clock's `compare`, which
   * stays exact for the events of all other participants. The retired one's own events can no longer be placed.
   */
  retire(node: string): void;
  /** As `compareVectorStamps`, but blind to the participants that this clock has retired. */
  compare(a: VectorStamp, b: VectorStamp): VectorOrder;
  /** Text for the `saved` option, which covers every stamp issued and every participant retired so far. */
  save(): string;
}

/** A map, so that `__proto__` and `constructor` are names like any other. It holds no zeros. */
type Counters = Map<string, number>;

const MAX_PARTICIPANTS = 1024;
const MAX_RETIRED = 65_536;

function countersOf(stamp: unknown, retired?: ReadonlySet<string>): Counters {
  if (Object.prototype.toString.call(stamp) !== "[object Object]") {
    throw invalid("A vector stamp", stamp, "an object of names and counters", "INVALID_STAMP");
  }
  const names = Object.keys(stamp as VectorStamp);
  if (names.length > MAX_PARTICIPANTS) {
    throw new GraupelError("INVALID_STAMP", `A vector stamp has ${names.length} names, over ${MAX_PARTICIPANTS}.`);
  }
  const counters: Counters = new Map();
  for (const name of names) {
    checkNode("A stamp's node", name, "INVALID_STAMP");
    const counter = checkCounter((stamp as VectorStamp)[name]);
    if (counter > 0 && !retired?.has(name)) counters.set(name, counter);
  }
  return counters;
}

function isAhead(a: Counters, b: Counters): boolean {
  for (const [name, counter] of a) if (counter > (b.get(name) ?? 0)) return true;
  return false;
}

function orderOf(a: Counters, b: Counters): VectorOrder {
  if (isAhead(a, b)) return isAhead(b, a) ? "concurrent" : "after";
  return isAhead(b, a) ? "before" : "equal";
}

function merge(a: Counters, b: Counters): Counters {
  const merged = new Map(a);
  for (const [name, counter] of b) merged.set(name, Math.max(counter, a.get(name) ?? 0));
  if (merged.size <= MAX_PARTICIPANTS) return merged;
  throw new GraupelError(
    "LIMIT_EXCEEDED",
    `The merged stamp would have ${merged.size} names, over ${MAX_PARTICIPANTS}. Retire participants that have left.`,
  );
}

function restoreRetired(names: unknown): Set<string> {
  if (!Array.isArray(names) || names.length > MAX_RETIRED) throw damaged("has no valid list of retired names");
  return new Set(names.map((name) => checkNode("A retired node", name, "INVALID_STAMP")));
}

/** A checked copy of a stamp from outside, as `JSON.parse` gives it, without its zeros. Throws `INVALID_STAMP`. */
export function parseVectorStamp(value: unknown): VectorStamp {
  return Object.fromEntries(countersOf(value));
}

/** How `a` stands to `b`. It is a partial order, and so not for `sort`. Throws `INVALID_STAMP`. */
export function compareVectorStamps(a: VectorStamp, b: VectorStamp): VectorOrder {
  return orderOf(countersOf(a), countersOf(b));
}

/** The lowest stamp that is after or equal to both. Throws `INVALID_STAMP`, or `LIMIT_EXCEEDED` past 1,024 names. */
export function mergeVectorStamps(a: VectorStamp, b: VectorStamp): VectorStamp {
  return Object.fromEntries(merge(countersOf(a), countersOf(b)));
}

/** A clock whose stamps tell, for any two events, whether one may have caused the other. */
export function createVectorClock(options: VectorClockOptions): VectorClock {
  checkOptions("createVectorClock", options, ["node", "saved", "persist"]);
  const node = checkNode("node", options.node);
  const { restored, toText, persist } = createStateSaver(options, "vector", node);
  const retired = restored ? restoreRetired(restored.retired) : new Set<string>();
  let last = countersOf(restored ? restored.stamp : {}, retired);
  const own = (counters: Counters) => counters.get(node) ?? 0;
  let covered = own(last);

  const stateOf = (counters: Counters) => ({ stamp: Object.fromEntries(counters), retired: [...retired] });

  // Only our own counter can be reserved ahead: to raise another's would claim to know events that we have not seen.
  function cover(counters: Counters): void {
    if (!persist) return;
    const bound = own(counters) > covered ? reserveFrom(own(counters)) : covered;
    persist(stateOf(new Map(counters).set(node, bound)));
    covered = bound;
  }

  function stampAfter(seen: Counters): VectorStamp {
    const hasNews = isAhead(seen, last);
    const next = merge(last, seen.set(node, counterAfter(own(last))));
    if (hasNews || own(next) > covered) cover(next);
    last = next;
    return Object.fromEntries(next);
  }

  return {
    tick: () => stampAfter(new Map()),
    receive(remote) {
      const seen = countersOf(remote, retired);
      if (own(seen) <= own(last)) return stampAfter(seen);
      throw new GraupelError(
        "INVALID_STAMP",
        `The stamp has ${show(node)} at ${own(seen)}, but this clock has only reached ${own(last)}. ` +
          "If it restarted, restore it with saved, or give it a name that was never used.",
      );
    },
    retire(name) {
      if (checkNode("node", name) === node) throw invalid("node", name, "another participant than this clock's own");
      if (retired.has(name)) return;
      if (retired.size === MAX_RETIRED) {
        throw new GraupelError("LIMIT_EXCEEDED", `A clock retires at most ${MAX_RETIRED} names. Start a new history.`);
      }
      const rest = new Map(last);
      rest.delete(name);
      retired.add(name);
      try {
        cover(rest);
      } catch (error) {
        retired.delete(name);
        throw error;
      }
      last = rest;
    },
    compare: (a, b) => orderOf(countersOf(a, retired), countersOf(b, retired)),
    save() {
      // The caller may store this over the text from `persist`, which ends that reserve.
      covered = own(last);
      return toText(stateOf(last));
    },
  };
}
