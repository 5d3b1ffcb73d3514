// Waits until replicas have a write.
//
// WAIT's answer proves nothing: behind a proxy it may come from a connection or a server that never saw the write, and
// then it counts every replica at once. It only makes the replicas report. The proof is their offsets in INFO.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { sleep } from "../../core/wait.ts";
import { showReplicas } from "../network/errors.ts";
import type { Send } from "./drivers.ts";
import { type Info, parseInfo } from "./info.ts";

/** WAIT holds up every other call on its connection, so it is short, and one at a time serves all swaps. */
const WAIT_MS = 50;
/** For when WAIT is content and INFO is not. Replicas also report unasked, each second. */
const PAUSE_MS = 10;
/** The share of a call's deadline that goes to waiting, so that the caller hears of the replicas and not of a timeout. */
const SHARE_OF_DEADLINE = 2 / 3;

interface Report {
  readonly info: Info;
  /** What WAIT answered. */
  readonly claimed: number;
}

export class ReplicaWaiter {
  readonly #send: Send;
  readonly #timeoutMs: number;
  #report: Promise<Report> | undefined;

  constructor(send: Send, timeoutMs: number) {
    this.#send = send;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Call it as soon as the write is sent, so that all goes in one round trip. `write` gives INFO replication from just
   * before it wrote, or `undefined` if it did not. Answers whether it did.
   */
  async confirm(write: Promise<Info | undefined>, count: number): Promise<boolean> {
    const untilMs = systemRuntime.monotonicMs() + this.#timeoutMs * SHARE_OF_DEADLINE;
    const first = Promise.all([this.#readInfo(), this.#nextReport(count)]);
    first.catch(() => {});
    const before = await write;
    if (!before) return false;

    let [after, { info, claimed }] = await first;
    // A report that was already under way may be from before the server's stream last changed.
    if (!isSameStream(info, before)) ({ info, claimed } = await this.#nextReport(count));
    for (let misses = 0; ; ) {
      if (!isSameStream(info, before)) {
        throw new Error(`NOREPLICAS The server's replication changed before ${showReplicas(count)} confirmed a write`);
      }
      // Only an offset past the one before the write was read after it.
      if (!isSameStream(after, before) || offsetOf(after) <= offsetOf(before)) after = info;
      const needed = offsetOf(after) > offsetOf(before) ? offsetOf(after) : Number.POSITIVE_INFINITY;
      const confirmed = onlineOffsets(info).filter((offset) => offset >= needed).length;
      if (confirmed >= count) return true;
      if (systemRuntime.monotonicMs() >= untilMs) {
        throw new Error(`NOREPLICAS Only ${confirmed} of ${showReplicas(count)} confirmed a write in time`);
      }
      if (claimed > confirmed && ++misses > 1) await sleep(systemRuntime, PAUSE_MS);
      ({ info, claimed } = await this.#nextReport(count));
    }
  }

  /** Rejects with the server's refusal of WAIT or INFO, or because too few replicas are attached. */
  async check(count: number, title: string): Promise<void> {
    const [info] = await Promise.all([this.#readInfo(), this.#send("wait", "0", "1")]);
    const online = onlineOffsets(info).length;
    if (online >= count) return;
    throw new GraupelError(
      "STORE_UNAVAILABLE",
      `${title} has ${showReplicas(online)} online, so no write could wait for ${count}. Attach more, or ask for fewer.`,
    );
  }

  #readInfo(): Promise<Info> {
    return this.#send("info", "replication").then(parseInfo);
  }

  #nextReport(count: number): Promise<Report> {
    this.#report ??= Promise.all([this.#send("wait", `${count}`, `${WAIT_MS}`), this.#readInfo()])
      .then(([claimed, info]) => ({ info, claimed: Number(claimed) }))
      .finally(() => {
        this.#report = undefined;
      });
    return this.#report;
  }
}

function isSameStream(info: Info, before: Info): boolean {
  return info.role === "master" && info.master_replid === before.master_replid;
}

function offsetOf(info: Info): number {
  return Number(info.master_repl_offset);
}

function onlineOffsets(info: Info): number[] {
  return Object.entries(info).flatMap(([name, value = ""]) => {
    const offset = /^slave\d+$/.test(name) && /\bstate=online,offset=(\d+)/.exec(value)?.[1];
    return offset ? [Number(offset)] : [];
  });
}
