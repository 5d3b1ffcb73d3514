// What a step of a lease's protocol can come to. protocol.ts returns these, and lease.ts acts on them.
import type { Acknowledged } from "../namespace/view.ts";
import type { NodeRecord } from "./node-record.ts";
import type { NodeSurvey } from "./plan.ts";

/** The last record that the store acknowledged to a holder. */
export interface HeldRecord extends Acknowledged<NodeRecord> {
  readonly node: number;
}

/** The store acknowledged a claim or a renewal. */
export interface Granted {
  readonly type: "granted";
  readonly held: HeldRecord;
  readonly claimed: boolean;
  /** How far the host's clock is ahead of the one that IDs are to follow. */
  readonly aheadMs: number;
  /** Set if the claim listed the nodes. */
  readonly nodes?: { readonly free: number; readonly total: number };
}

/** The node can no longer be renewed. The grant stays good to its end, unless another's overlaps it. */
export interface Lost {
  readonly type: "lost";
  readonly held: HeldRecord;
  readonly overlapped: boolean;
}

/** The store shows `found`, which it cannot if it kept our record. That calls for a takeover. */
export interface Forgotten {
  readonly type: "forgotten";
  readonly held: HeldRecord;
  readonly found: string | undefined;
  readonly overlapped: boolean;
}

/** No node can be claimed at `nowMs`, on the grant clock. */
export type Refused = { readonly nowMs: number } & (
  | { readonly type: "barred"; readonly floor: number }
  | { readonly type: "all-held"; readonly survey: NodeSurvey; readonly freeAtTick: number }
);

export type LeaseOutcome = Granted | Lost | Forgotten;
