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
   * stays exact for the events of all other participants. The retired one's own events can no longer be placed, so
   * resolve its conflicts first. A clock that compares must retire the name before it sees a stamp that lacks it for
   * this reason. A clock remembers up to 65,536 retired names.
   */
  retire(node: string): void;
  /** As `compareVectorStamps`, but blind to the participants that this clock has retired. */
  compare(a: VectorStamp, b: VectorStamp): VectorOrder;
  /** Text for the `saved` option, which covers every stamp issued and every participant retired so far. */
  save(): string;
}

type Entry = [name: string, counter: number];

const MAX_PARTICIPANTS = 1024;
const MAX_RETIRED = 65_536;

const NOBODY: ReadonlySet<string> = /* @__PURE__ */ new Set();

/** Own properties only, so that `__proto__` and `constructor` are names like any other. */
function counterOf(stamp: VectorStamp, name: string): number {
  return Object.hasOwn(stamp, name) ? (stamp[name] as number) : 0;
}

/** Checks a stamp, and returns its names and their counters. */
function checkStamp(stamp: unknown): { names: string[]; counters: number[] } {
  if (Object.prototype.toString.call(stamp) !== "[object Object]") {
    throw invalid("A vector stamp", stamp, "an object of names and counters", "INVALID_STAMP");
  }
  const names = Object.keys(stamp as VectorStamp);
  if (names.length > MAX_PARTICIPANTS) {
    throw new GraupelError("INVALID_STAMP", `A vector stamp has ${names.length} names, over ${MAX_PARTICIPANTS}.`);
  }
  const counters = names.map((name) => {
    checkNode("A stamp's node", name, "INVALID_STAMP");
    return checkCounter((stamp as VectorStamp)[name]);
  });
  return { names, counters };
}

/** Checks a stamp, and returns the entries in which it is ahead of a checked one. */
function newsIn(stamp: unknown, known: VectorStamp, retired = NOBODY): Entry[] {
  const { names, counters } = checkStamp(stamp);
  const news: Entry[] = [];
  for (let at = 0; at < names.length; at++) {
    const name = names[at] as string;
    const counter = counters[at] as number;
    if (counter > counterOf(known, name) && !retired.has(name)) news.push([name, counter]);
  }
  return news;
}

function orderOf(a: VectorStamp, b: VectorStamp, retired = NOBODY): VectorOrder {
  const first = checkStamp(a);
  const second = checkStamp(b);
  const isAhead = ({ names, counters }: typeof first, other: VectorStamp) =>
    names.some((name, at) => (counters[at] as number) > counterOf(other, name) && !retired.has(name));
  if (isAhead(first, b)) return isAhead(second, a) ? "concurrent" : "after";
  return isAhead(second, a) ? "before" : "equal";
}

/** A copy of a checked stamp, with these entries in it. */
function withEntries(stamp: VectorStamp, entries: readonly Entry[]): VectorStamp {
  const copy = { ...stamp };
  for (const entry of entries) {
    if (!Object.hasOwn(copy, entry[0])) return stampOf([...Object.entries(stamp), ...entries]);
    copy[entry[0]] = entry[1];
  }
  return copy;
}

/** Of two entries with one name, the later counts. Unlike assignment, this can add `__proto__`. */
function stampOf(entries: readonly Entry[]): VectorStamp {
  const merged = Object.fromEntries(entries);
  const { length } = Object.keys(merged);
  if (length <= MAX_PARTICIPANTS) return merged;
  throw new GraupelError(
    "LIMIT_EXCEEDED",
    `The merged stamp would have ${length} names, over ${MAX_PARTICIPANTS}. Retire participants that have left.`,
  );
}

function restoreRetired(names: unknown): Set<string> {
  if (!Array.isArray(names) || names.length > MAX_RETIRED) throw damaged("has no valid list of retired names");
  return new Set(names.map((name) => checkNode("A retired node", name, "INVALID_STAMP")));
}

/** A checked copy of a stamp from outside, as `JSON.parse` gives it, without its zeros. Throws `INVALID_STAMP`. */
export function parseVectorStamp(value: unknown): VectorStamp {
  return Object.fromEntries(newsIn(value, {}));
}

/** How `a` stands to `b`. It is a partial order, and so not for `sort`. Throws `INVALID_STAMP`. */
export function compareVectorStamps(a: VectorStamp, b: VectorStamp): VectorOrder {
  return orderOf(a, b);
}

/** The lowest stamp that is after or equal to both. Throws `INVALID_STAMP`, or `LIMIT_EXCEEDED` past 1,024 names. */
export function mergeVectorStamps(a: VectorStamp, b: VectorStamp): VectorStamp {
  return stampOf([...newsIn(a, {}), ...newsIn(b, a)]);
}

/** A clock whose stamps tell, for any two events, whether one may have caused the other. */
export function createVectorClock(options: VectorClockOptions): VectorClock {
  checkOptions("createVectorClock", options, ["node", "saved", "persist"]);
  const node = checkNode("node", options.node);
  const { restored, toText, persist } = createStateSaver(options, "vector", node);
  const retired = restored ? restoreRetired(restored.retired) : new Set<string>();
  /** It holds no zeros, and callers get only copies of it. */
  let last: Record<string, number> = Object.fromEntries(newsIn(restored ? restored.stamp : {}, {}, retired));
  let own = counterOf(last, node);
  let covered = own;

  const stateOf = (stamp: VectorStamp) => ({ stamp, retired: [...retired] });

  // Only our own counter can be reserved ahead: to raise another's would claim to know events that we have not seen.
  function cover(stamp: VectorStamp): void {
    const counter = counterOf(stamp, node);
    const bound = counter > covered ? reserveFrom(counter) : covered;
    persist?.(stateOf({ ...stamp, [node]: bound }));
    covered = bound;
  }

  function stampAfter(news: Entry[]): VectorStamp {
    const counter = counterAfter(own);
    if (news.length > 0 || counter > covered) {
      news.push([node, counter]);
      const next = withEntries(last, news);
      cover(next);
      last = next;
    } else {
      last[node] = counter;
    }
    own = counter;
    return { ...last };
  }

  return {
    tick: () => stampAfter([]),
    receive(remote) {
      const news = newsIn(remote, last, retired);
      const ours = news.find((entry) => entry[0] === node);
      if (ours === undefined) return stampAfter(news);
      throw new GraupelError(
        "INVALID_STAMP",
        `The stamp has ${show(node)} at ${ours[1]}, but this clock has only reached ${own}. ` +
          "If it restarted, restore it with saved, or give it a name that was never used.",
      );
    },
    retire(name) {
      if (checkNode("node", name) === node) throw invalid("node", name, "another participant than this clock's own");
      if (retired.has(name)) return;
      if (retired.size === MAX_RETIRED) {
        throw new GraupelError("LIMIT_EXCEEDED", `A clock retires at most ${MAX_RETIRED} names. Start a new history.`);
      }
      const rest = Object.fromEntries(Object.entries(last).filter(([other]) => other !== name));
      retired.add(name);
      try {
        cover(rest);
      } catch (error) {
        retired.delete(name);
        throw error;
      }
      last = rest;
    },
    compare: (a, b) => orderOf(a, b, retired),
    save() {
      // The caller may store this over the text from `persist`, which ends that reserve.
      covered = own;
      return toText(stateOf(last));
    },
  };
}
