// The namespace of a run. Its times are short, so that a bar ends within a round.

/** Long enough for a worker to mint on every tick at little cost. Two holders of one tick both mint its first ID. */
export const TICK_MS = 100;
export const LAYOUT: string = `epoch=2024-01-01,tickMs=${TICK_MS},time=41,node=10,sequence=12`;
export const MARGIN_MS = 1000;
/** A failover on a busy machine takes seconds, and holders must still have the margin left after it. */
export const RESERVE_MS = 8000;
/** Few, so that a node whose claim was lost is soon asked for again. The last is spare. */
export const NODES = 7;
export const SEQUENCES: readonly string[] = ["block", "strict", "scope0", "scope1"];
/** What the operator skips after a takeover: far more than a round draws. */
export const RESUME_SKIP = 100_000;
/** With replicas, any skip would be this long, and so cannot be taken for the gap that a crash leaves. */
export const TELLTALE_SKIP = 1_000_000_000;
