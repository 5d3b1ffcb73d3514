// Mistakes that an implementer could make, each as the smallest edit to the shipped sources that makes it.
import type { Edit } from "./build.ts";
import type { Workload } from "./simulate.ts";
import type { Check } from "./world.ts";

export interface Mutant {
  readonly name: string;
  readonly workload: Workload;
  /** The checks by which it may be caught. */
  readonly checks: readonly Check[];
  readonly edits: readonly Edit[];
}

const PROTOCOL = "lease/protocol.ts";
const MINTER = "snowflake/minter.ts";
const ALLOCATOR = "sequence/allocator.ts";
const FETCHER = "sequence/fetcher.ts";
const CLAIM = "backfill/claim.ts";
const UNSAFE: readonly Check[] = ["duplicate", "grant"];

function mutantOf(workload: Workload) {
  return (name: string, checks: readonly Check[], ...edits: Edit[]): Mutant => ({ name, workload, checks, edits });
}

const [snowflake, sequence, backfill] = [mutantOf("snowflake"), mutantOf("sequence"), mutantOf("backfill")];

/** The parser refuses a frontier below `from - 1`, which would hide what such a record does to the next holder. */
const TRUSTING_PARSER: Edit = ["lease/node-record.ts", "isIntegerFrom(from - 1, frontier)", "true"];

export const MUTANTS: readonly Mutant[] = [
  snowflake(
    "grant-on-timeout",
    UNSAFE,
    ["lease/lease.ts", "this.#renewalFailures++;", "this.#renewalFailures++; this.#protocol.assumeLanded();"],
    [
      PROTOCOL,
      "stop(): void {",
      "assumeLanded() { const it = this.#pending; if (it) this.#holder.accept({ ...it.write.next.record, node: it.node }); } stop() {",
    ],
  ),
  snowflake(
    "close-below-from",
    UNSAFE,
    [PROTOCOL, "Math.max(record.from - 1,", "((tick) => (tick < record.from ? -1 : tick))("],
    TRUSTING_PARSER,
  ),
  snowflake("close-at-last-tick", UNSAFE, [MINTER, "Math.max(...this.#cursor.ticks)", "this.tick"]),
  snowflake(
    "close-over-another",
    [...UNSAFE, "false-alarm"],
    [PROTOCOL, "#prepare(node, this.#held,", "#prepare(node, (yield* listNodes(this.#settings.namespace)).get(node),"],
  ),
  snowflake(
    "nonce-reused",
    UNSAFE,
    ["records/write.ts", "nonce: runtime.nonce()", 'nonce: ""'],
    [PROTOCOL, "grant: runtime.nonce()", 'grant: ""'],
  ),
  snowflake("renew-without-max", UNSAFE, [
    PROTOCOL,
    "Math.max(held.record.frontier,",
    "Math.max(held.record.from - 1,",
  ]),
  snowflake(
    "node-change-within-tick",
    ["order", ...UNSAFE],
    [MINTER, "node !== cursor.node || usedUp >= this.tick", "usedUp >= this.tick"],
    [
      MINTER,
      "this.#frontier = frontier;",
      "this.#frontier = frontier; rebase(cursor, [this.tick * shape.time.unit, cursor.generation * shape.generation.unit, ...this.#nodeParts]);",
    ],
  ),
  snowflake("from-ignores-floor", UNSAFE, [PROTOCOL, "?? -1, floor)", "?? -1)"]),
  snowflake("fence-leaves-nodes", UNSAFE, ["admin/fence-nodes.ts", "of records)", "of [])"]),
  snowflake(
    "generation-wraps",
    ["order", ...UNSAFE],
    [MINTER, "cursor.node = node;", "cursor.node = node; this.from = from;"],
    [
      MINTER,
      "cursor.ticks.findIndex((tick) => tick < clockTick)",
      "cursor.ticks.length > 1 && clockTick > this.from ? (cursor.generation + 1) % cursor.ticks.length : -1",
    ],
  ),

  snowflake("floor-not-read-again", UNSAFE, [PROTOCOL, "outcome.ours && !fenced", "outcome.ours"]),
  snowflake("fence-short-of-reserve", UNSAFE, ["admin/fence-nodes.ts", "meta.record.maxReserveMs", "0"]),
  snowflake("claim-on-frontier", UNSAFE, [PROTOCOL, "floor) + 1;", "floor, 0);"]),
  snowflake("mint-past-frontier", UNSAFE, [MINTER, "(tick > this.#frontier)", "(tick > this.#frontier + 1)"]),
  snowflake("mint-zero", ["value"], [MINTER, "node === 0 ? 0 : -1", "-1"]),
  snowflake("refusal-not-read-back", ["false-alarm"], ["records/write.ts", "found === write.next.bytes", "false"]),
  snowflake(
    "unknown-write-forgotten",
    ["false-alarm"],
    [PROTOCOL, "const outcome = yield* send(write);", "this.#pending = undefined; const outcome = yield* send(write);"],
  ),
  snowflake(
    "no-claim-after-loss",
    ["progress"],
    [PROTOCOL, "undefined) yield* this.#claim()", "undefined && this.claims === 0) yield* this.#claim()"],
  ),
  snowflake("timer-outlives-close", ["leak"], ["lease/lease.ts", "if (this.#closed) return;", ""]),

  sequence("block-on-timeout", UNSAFE, [
    ALLOCATOR,
    "if (this.#pending === undefined) {",
    "if (this.#pending) { const { block } = this.#pending; this.#pending = undefined; return block; } {",
  ]),
  sequence("block-on-refusal", UNSAFE, [ALLOCATOR, "if (!outcome.ours) {", "if (false) {"]),
  sequence("block-nonce-reused", UNSAFE, ["records/write.ts", "nonce: runtime.nonce()", 'nonce: ""']),
  sequence(
    "hand-back-over-another",
    [...UNSAFE, "false-alarm"],
    [ALLOCATOR, "if (isLast) yield*", "this.#known = yield* this.#read(); yield*"],
  ),
  sequence(
    "hand-back-a-used-value",
    [...UNSAFE, "false-alarm"],
    [ALLOCATOR, "#prepare(tail.first)", "#prepare(tail.first - this.#detector.series.step)"],
  ),
  sequence(
    "strict-serves-latecomers",
    ["order"],
    [
      FETCHER,
      "of this.#batch.splice(0))",
      "of [...this.#queue].filter(((room) => ({ count }) => (room -= count) >= 0)(block.count)))",
    ],
  ),
  sequence(
    "strict-keeps-leftovers",
    ["order"],
    [
      FETCHER,
      "leave([share]);",
      "const { size } = this.#queue; leave([share]); if (this.#queue.size === size) this.buffer.add(share, 0, 0);",
    ],
  ),
  sequence("scope-ignores-floor", [...UNSAFE, "order"], [ALLOCATOR, "return !mustAsk ||", "return true ||"]),
  sequence(
    "fence-leaves-scopes",
    [...UNSAFE, "order"],
    ["admin/fence-sequence.ts", "entry of scopes)", "entry of [])"],
  ),

  backfill("backfill-on-refusal", UNSAFE, [
    CLAIM,
    "if ((yield* send(write)).ours) return",
    "yield* send(write); return",
  ]),
  backfill("intervals-may-touch", UNSAFE, [CLAIM, "from <= wanted.frontier", "from < wanted.frontier"]),
  backfill(
    "backfill-on-live-node",
    UNSAFE,
    [CLAIM, "let node = kept.first", "let node = 0"],
    [CLAIM, "node >= first && ", ""],
  ),
  backfill("kept-not-read-again", UNSAFE, [CLAIM, "if (node >= first && node <= last) return", "return"]),
  backfill(
    "fence-keeps-backfill",
    UNSAFE,
    ["admin/fence-nodes.ts", ", backfill: null }", " }"],
    [
      "admin/init.ts",
      "const { leasable = record.leasable,",
      "if (record.backfill) return {}; const { leasable = record.leasable,",
    ],
  ),
  backfill("spill-past-interval", ["value"], ["backfill/minter.ts", "toMs - 1))", "toMs))"]),
];
