// The options of graupel/admin.
import type { Layout } from "../layout/layout.ts";
import type { NodeChoice } from "../layout/node-choice.ts";
import type { NodeRange } from "../layout/node-set.ts";
import type { LayoutName } from "../layout/presets.ts";
import type { SequenceSettings } from "../sequence/api.ts";
import type { Finding, Store } from "../stores/contract.ts";

/** What every function of `graupel/admin` takes. */
export interface AdminOptions {
  /** It stays yours to close. `openStore` of `graupel/stores` makes one from a URL. */
  readonly store: Store;
  /** Default: `"default"`. */
  readonly namespace?: string | undefined;
  /** Refuses a namespace that has another layout. `init` gives it to a new one. */
  readonly layout?: Layout | LayoutName | undefined;
  /** Aborts the call. A write that is under way may still land, and every call is safe to repeat, though `resume` then skips twice. */
  readonly signal?: AbortSignal | undefined;
}

/** What `init` takes. What is left out takes its default in a new namespace, and is not compared in one that exists. */
export interface InitOptions extends AdminOptions {
  /** The nodes that generators may take. It can never change. Default: all but backfill's. */
  readonly leasable?: NodeRange | undefined;
  /** How many of the top leasable nodes give short grants only, or which. Default: one in 128. */
  readonly spare?: number | NodeRange | undefined;
  /** It can only widen. Default: the top sixteenth, 16 at most; but `null` with `leasable` or `floor`. */
  readonly backfill?: NodeRange | null | undefined;
  /**
   * Vouches that no ID was ever minted on the nodes that `backfill` adds, which is needed once there is a floor. For a new
   * namespace it vouches that the store never had it, and so skips the wait of 3 s. That suits tests.
   */
  readonly neverUsed?: boolean | undefined;
  /** Nothing is minted at or below this time or ID. Text is an ID if it is all digits. It may lie 30 days ahead. */
  readonly floor?: Date | bigint | string | undefined;
  /** The longest `reserveMs` that a generator may take: 1 to 86,400,000. It can only rise. Default: 300,000. */
  readonly maxReserveMs?: number | undefined;
  /** A write counts only once this many replicas have it: 0 to 16. Default: 0. */
  readonly replicas?: number | undefined;
  /** `"lossless"` vouches that the server's own failover loses nothing. Default: `"takeover"`. */
  readonly failover?: "takeover" | "lossless" | undefined;
  /** How far the old server's clock may be ahead of the new one's at a failover: 0 to 3,600,000. Default: 2,000. */
  readonly takeoverMarginMs?: number | undefined;
}

/** What `doctor` takes. */
export interface DoctorOptions extends AdminOptions {
  /** The limit that your generators use: 0 to 86,400,000. Default: 10,000. */
  readonly maxSkewMs?: number | undefined;
}

/** What `doctor` resolves to. */
export interface DoctorResult {
  /** Whether no finding is a danger. */
  readonly ok: boolean;
  readonly findings: readonly Finding[];
}

/** What `fence` takes. */
export interface FenceOptions extends AdminOptions {
  /** How far any client's clock may be ahead of both the store's and this host's: 0 to 86,400,000. Default: 60,000. */
  readonly marginMs?: number | undefined;
}

/** What `resume` takes. */
export interface ResumeOptions extends AdminOptions {
  /** More than any one counter can have gone back by, counting clients' blocks and lost skips; or 0 if nothing was lost. */
  readonly skip: bigint | number;
}

/** What `fenceSequence` takes. The settings that it names must be the sequence's own. */
export interface FenceSequenceOptions extends AdminOptions, SequenceSettings {
  readonly name: string;
  /** No client has handed out, or holds, a higher value in any scope. */
  readonly above: bigint | number;
  /** Makes the sequence again, with these settings, if the store has lost it. Default: `false`. */
  readonly create?: boolean | undefined;
}

/** What `reserveNode` takes. */
export interface ReserveNodeOptions extends AdminOptions {
  /** Whom the node is for: 1 to 100 of A-Z, a-z, 0-9, `_`, `-` and `.`. A name has one node. */
  readonly name: string;
  /** A number, or a value for every node field. Default: the name's node if it has one, and else a free one. */
  readonly node?: NodeChoice | undefined;
}
