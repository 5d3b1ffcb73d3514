// Follows one generator, and notes how it fares against what a holder is promised in a failover. No I/O.
import type { GeneratorEvent, GeneratorStatus } from "graupel";
import type { Entry } from "./journal.ts";
import { RESERVE_MS } from "./settings.ts";

type Status = Pick<GeneratorStatus, "onShortGrants" | "grantLeftMs" | "claims" | "renewals">;

export class HolderCheck {
  readonly #note: (entry: Entry) => void;
  /** As of its last ID, if it held a node then. */
  #lease: (Status & { readonly endMs: number }) | undefined;
  #refusing = false;
  /** When the bar of the latest takeover ends. */
  #barEndMs = 0;
  /** Its lease when it heard of a failover, until it renews or loses that. */
  #carrying: Status | undefined;

  constructor(note: (entry: Entry) => void) {
    this.#note = note;
  }

  /** `nowMs` must be read before `status`, so that a pause between the two cannot lengthen the grant. */
  minted(status: Status, nowMs: number): void {
    this.#refusing = false;
    this.#lease = status.onShortGrants ? undefined : { ...status, endMs: nowMs + status.grantLeftMs };
    if (this.#carrying === undefined || status.renewals === this.#carrying.renewals) return;
    if (status.claims === this.#carrying.claims) this.#note({ type: "carried-over" });
    this.#carrying = undefined;
  }

  refused(code: string, nowMs: number): void {
    if (this.#lease && !this.#refusing) this.#note({ type: "refused", code, grantLeftMs: this.#lease.endMs - nowMs });
    this.#refusing = true;
  }

  saw(event: GeneratorEvent, nowMs: number): void {
    if (event.type === "store-forgot") this.#note({ type: "false-alarm", message: event.message });
    if (event.type === "takeover") {
      if (event.barredUntil !== null) this.#barEndMs = Date.parse(event.barredUntil);
      this.#carrying = this.#lease;
    }
    if (event.type !== "lost") return;
    // The margin ends one reserve before the bar does. Once both grant and bar have ended, the node is anyone's.
    const [endMs, barEndMs] = [this.#lease?.endMs ?? 0, this.#barEndMs];
    const owed = endMs > barEndMs - RESERVE_MS && nowMs < Math.max(endMs, barEndMs);
    const detail = `node ${event.node}, with ${endMs - nowMs} ms of its grant and ${barEndMs - nowMs} ms of the bar left`;
    this.#note({ type: "lost", owed, detail });
    this.#carrying = undefined;
  }
}
