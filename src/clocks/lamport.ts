// Lamport's logical clock: if one event may have caused another, its stamp is lower. The converse does not hold.
import { checkInteger, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { createStateSaver, type SaveOptions } from "./saved.ts";
import { checkCounter, checkNode, counterAfter, reserveFrom } from "./stamp.ts";

/** Plain data, fit for JSON. No two events have the same stamp, if no two clocks have the same node. */
export interface LamportStamp {
  readonly counter: number;
  readonly node: string;
}

/** What `createLamportClock` takes. */
export interface LamportClockOptions extends SaveOptions {
  /** This participant's name, of 1 to 128 characters, which no other uses. */
  readonly node: string;
  /** How far a remote counter may be above ours, so that one bad stamp cannot use up the clock. The default is 2^40. */
  readonly maxJump?: number | undefined;
}

/** Issues stamps in one total order, each above all that it has issued or received. */
export interface LamportClock {
  /** Stamps a local event, or the sending of a message. */
  tick(): LamportStamp;
  /** Stamps the receipt of a message. Throws `INVALID_STAMP`, or `LIMIT_EXCEEDED` past `maxJump`, and does not move. */
  receive(remote: LamportStamp): LamportStamp;
  /** Text for the `saved` option, which covers every stamp issued so far. */
  save(): string;
}

/** A checked copy of a stamp from outside, as `JSON.parse` gives it. Throws `INVALID_STAMP`. */
export function parseLamportStamp(value: unknown): LamportStamp {
  const { counter, node } = checkOptions(
    "A Lamport stamp",
    value as LamportStamp,
    ["counter", "node"],
    "INVALID_STAMP",
  );
  return { counter: checkCounter(counter), node: checkNode("A stamp's node", node, "INVALID_STAMP") };
}

/** For `sort`: by counter, then by node in UTF-16 order, the same on every host. Throws `INVALID_STAMP`. */
export function compareLamportStamps(a: LamportStamp, b: LamportStamp): number {
  const left = parseLamportStamp(a);
  const right = parseLamportStamp(b);
  return Math.sign(left.counter - right.counter) || Number(left.node > right.node) - Number(left.node < right.node);
}

/** A clock whose stamps put all events in one order, in which no effect comes before its cause. */
export function createLamportClock(options: LamportClockOptions): LamportClock {
  checkOptions("createLamportClock", options, ["node", "maxJump", "saved", "persist"]);
  const { maxJump = 2 ** 40 } = options;
  checkInteger("maxJump", maxJump, 1, Number.MAX_SAFE_INTEGER);
  const node = checkNode("node", options.node);
  const { restored, toText, persist } = createStateSaver(options, "lamport", node);
  let last = restored ? checkCounter(restored.stamp) : 0;
  let covered = last;

  function stampAfter(seen: number): LamportStamp {
    const counter = counterAfter(Math.max(last, seen));
    if (persist && counter > covered) {
      persist({ stamp: reserveFrom(counter) });
      covered = reserveFrom(counter);
    }
    last = counter;
    return { counter, node };
  }

  return {
    tick: () => stampAfter(0),
    receive(remote) {
      const { counter } = parseLamportStamp(remote);
      if (counter - last <= maxJump) return stampAfter(counter);
      throw new GraupelError(
        "LIMIT_EXCEEDED",
        `The remote counter ${counter} is over ${maxJump} above ours, ${last}. Check its sender, or raise maxJump.`,
      );
    },
    save() {
      // The caller may store this over the text from `persist`, which ends that reserve.
      covered = last;
      return toText({ stamp: last });
    },
  };
}
