// The options and the results of graupel/admin.
import type { Layout } from "../layout/layout.ts";
import type { NodeChoice } from "../layout/node-choice.ts";
import type { NodeRange } from "../layout/node-set.ts";
import type { LayoutName } from "../layout/presets.ts";
import type { SequenceSettings } from "../sequence/api.ts";
import type { Finding, Store } from "../stores/contract.ts";
import type { ReservedNode } from "./nodes.ts";
import type { SequenceSummary } from "./sequences.ts";
import type { NamespaceSettings } from "./settings.ts";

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

/** What `init` resolves to. */
export interface InitResult {
  readonly outcome: "created" | "changed" | "unchanged";
  readonly settings: NamespaceSettings;
}

/** What `doctor` takes. */
export interface DoctorOptions extends AdminOptions {
  /** The limit that your generators use: 0 to 86,400,000. Default: 10,000. */
  readonly maxSkewMs?: number | undefined;
  /** Another store, whose namespace of the same name must be unable to make an ID that this one can. It stays yours to close. */
  readonly peer?: Store | undefined;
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

/** What `fence` resolves to. */
export interface FenceResult {
  /** No node can be leased before this moment, in ISO form. */
  readonly floor: string;
  readonly waitMs: number;
  /** Set if the spare nodes give short grants before that. */
  readonly spare: { readonly floor: string; readonly waitMs: number } | null;
  /** The nodes that were kept for backfill until now. */
  readonly backfill: NodeRange | null;
  /** Those that the store still knows of. Reserve any other again before the clients come back. */
  readonly reservedNodes: readonly ReservedNode[];
}

/** What `resume` takes. */
export interface ResumeOptions extends AdminOptions {
  /** More than any one counter can have gone back by, counting clients' blocks and lost skips; or 0 if nothing was lost. */
  readonly skip: bigint | number;
}

/** What `resume` resolves to. */
export interface ResumeResult {
  /** Whether they had been halted. The skip counts either way. */
  readonly wasHalted: boolean;
  /** The sum of all the namespace's skips, in decimal. */
  readonly skipped: string;
  /** The nodes that were kept for backfill until now, if the skip turned it off. */
  readonly backfill: NodeRange | null;
  /** Where each goes on. One that is still `halted` needs a fence of its own. */
  readonly sequences: readonly SequenceSummary[];
}

/** What `fenceSequence` takes. The settings that it names must be the sequence's own. */
export interface FenceSequenceOptions extends AdminOptions, SequenceSettings {
  readonly name: string;
  /** No client has handed out, or holds, a higher value in any scope. */
  readonly above: bigint | number;
  /** Makes the sequence again, with these settings, if the store has lost it. Default: `false`. */
  readonly create?: boolean | undefined;
}

/** What `fenceSequence` resolves to. */
export interface FenceSequenceResult {
  readonly sequence: SequenceSummary;
  /** Whether the store had lost it, so that it was made again. */
  readonly created: boolean;
}

/** What `reserveNode` takes. */
export interface ReserveNodeOptions extends AdminOptions {
  /** Whom the nodes are for: 1 to 100 of A-Z, a-z, 0-9, `_`, `-` and `.`. A name has one node or one range. */
  readonly name: string;
  /** A number, or a value for every node field. Default: the name's node if it has one, and else a free one. */
  readonly node?: NodeChoice | undefined;
  /** Reserves the range from `node` to this one, of up to 8,192 nodes. */
  readonly last?: NodeChoice | undefined;
  /** Takes the name's nodes back, above `floor`. Default: `false`. */
  readonly release?: boolean | undefined;
  /** With `release`: the last time or ID that their user can have made. It must have passed. Text is an ID if it is all digits. */
  readonly floor?: Date | bigint | string | undefined;
}

/** What `reserveNode` resolves to. After a release, `from` is the first moment that generators may use. */
export interface ReserveNodeResult extends ReservedNode {
  /** `false` if the name had its nodes already, so that something may be minting on them; or had released them already. */
  readonly created: boolean;
  /** For a range: the shell command that sets another store, `$NEW_STORE`, up on it. */
  readonly init?: string;
}
