// Keeps asking one sentinel which server is the primary.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { messageOf } from "../../core/show.ts";
import { ConnectionLifetime } from "../network/lifetime.ts";
import { type Host, showHosts } from "../network/url.ts";
import type { Send } from "./drivers.ts";
import { emptyIfDenied, parsePairs } from "./info.ts";
import type { Sentinels } from "./topology.ts";

/** One sentinel's answer. Each failover has a higher epoch than the one before. */
export interface View {
  readonly primary: Host;
  readonly epoch: number;
}

export interface WatchOptions {
  readonly sentinels: Sentinels;
  readonly host: Host;
  /** That of the connection to the primary. */
  readonly lifetime: ConnectionLifetime;
  readonly timeoutMs: number;
  onView(sentinel: Host, view: View): void;
  onFailure(sentinel: Host, error: unknown): void;
}

/** The sentinel that leads a failover says `+switch-master` only once every replica has moved. */
const CHANNELS = ["+switch-master", "+promoted-slave"];
/** Bounds the harm of a subscription that was refused, or that died in silence. */
const POLL_MS = 1000;

export class SentinelWatch {
  readonly #options: WatchOptions;
  /** Set while it has no connection. */
  #retryAtMs: number | undefined;

  constructor(options: WatchOptions) {
    this.#options = options;
    this.#start();
  }

  /** Connects again if it must. No timer does this: a socket that is connecting keeps an idle process alive. */
  revive(): void {
    if (this.#retryAtMs !== undefined && systemRuntime.monotonicMs() >= this.#retryAtMs) this.#start();
  }

  #start(): void {
    const { host, lifetime, onFailure } = this.#options;
    if (!lifetime.open) return;
    this.#retryAtMs = undefined;
    const own = new ConnectionLifetime();
    own.onEnd(lifetime.onEnd(own.end));
    own.onEnd((error) => {
      this.#retryAtMs = systemRuntime.monotonicMs() + POLL_MS;
      const named = Object.assign(new Error(`Sentinel ${showHosts([host])}: ${messageOf(error)}`), {
        code: Object(error).code,
      });
      onFailure(host, error instanceof GraupelError ? error : named);
    });
    this.#watch(own).catch(own.end);
  }

  async #watch(own: ConnectionLifetime): Promise<void> {
    const { sentinels, host, onView } = this.#options;
    const dial = () => sentinels.dialAt(own, host);
    const [asker, listener] = await this.#inTime(own, Promise.all([dial(), dial()]));
    const ask = async () => {
      const view = await this.#inTime(own, viewOf(asker.send, sentinels.masterName));
      if (own.open) onView(host, view);
    };
    // Subscribed before the first question, so that no switch falls between the two.
    await this.#inTime(own, listener.subscribe(CHANNELS, () => ask().catch(own.end)).catch(emptyIfDenied));
    while (own.open) {
      await ask();
      await own.race(new Promise<void>((resolve) => systemRuntime.setTimer(POLL_MS, resolve, true)));
    }
  }

  #inTime<T>(own: ConnectionLifetime, work: Promise<T>): Promise<T> {
    const cancel = systemRuntime.setTimer(this.#options.timeoutMs, () => own.end(new Error("No answer")), true);
    return own.race(work).finally(cancel);
  }
}

async function viewOf(send: Send, masterName: string): Promise<View> {
  // The epoch is read first, so that it is never newer than the address. During a failover the first reply has the
  // new epoch beside the old address, and only the second names the new primary.
  const [master, address] = await Promise.all([
    send("sentinel", "master", masterName).catch(emptyIfDenied).then(parsePairs),
    send("sentinel", "get-master-addr-by-name", masterName),
  ]);
  if (!Array.isArray(address)) throw new Error(`It knows no master named "${masterName}"`);
  return {
    primary: { host: `${address[0]}`, port: Number(`${address[1]}`) },
    epoch: Number(master["config-epoch"]) || 0,
  };
}
