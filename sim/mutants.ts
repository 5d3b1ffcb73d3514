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

const WRITE = "records/write.ts";
const PROTOCOL = "lease/protocol.ts";
const LEASE = "lease/lease.ts";
const USABLE = "lease/usable-nodes.ts";
const PLAN = "lease/plan.ts";
const SHORT = "lease/short.ts";
const META = "namespace/meta.ts";
const TAKEOVER = "namespace/takeover.ts";
const VIEW = "namespace/view.ts";
const SKIP = "sequence/skip.ts";
const MINTER = "snowflake/minter.ts";
const ALLOCATOR = "sequence/allocator.ts";
const FETCHER = "sequence/fetcher.ts";
const TRAFFIC = "stores/traffic.ts";
const CLAIM = "backfill/claim.ts";
const RESERVE = "admin/reserve-node.ts";
const RELEASE = "admin/release-nodes.ts";
const UNSAFE: readonly Check[] = ["duplicate", "grant"];

function mutantOf(workload: Workload) {
  return (name: string, checks: readonly Check[], ...edits: Edit[]): Mutant => ({ name, workload, checks, edits });
}

const [snowflake, sequence] = [mutantOf("snowflake"), mutantOf("sequence")];
const [backfill, failover, takeover] = [mutantOf("backfill"), mutantOf("failover"), mutantOf("takeover")];
const [restore, clocks, overload] = [mutantOf("restore"), mutantOf("clocks"), mutantOf("overload")];
const ranges = mutantOf("ranges");

/** The parser refuses a frontier below `from - 1`, which would hide what such a record does to the next holder. */
const TRUSTING_PARSER: Edit = ["lease/node-record.ts", "isIntegerFrom(from - 1, frontier)", "true"];

/** Each client that hears of a takeover works its floors out again, which would mend them. */
const FLOORS_SET_ONCE: Edit = [TAKEOVER, "next = barKnownGrants(next, known, timeline);", ""];

const STILL_KEPT = "contains(checkKept(namespace, yield* view.refresh(), view.shape), node)";
const READ_BACK: Edit = [
  WRITE,
  "this.#expected = found;",
  "if (found === this.#next.bytes) return { acknowledged: this.#next }; this.#expected = found;",
];

export const MUTANTS: readonly Mutant[] = [
  snowflake("grant-on-timeout", UNSAFE, [
    PROTOCOL,
    'const closing = record.state === "closed";',
    "const closing = record.state === \"closed\"; if (pending.sent && record.state === 'held') this.#context.holder.accept({ ...record, node }); pending.sent = true;",
  ]),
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
    [
      PROTOCOL,
      "#write(node, this.#held,",
      "#write(node, (yield* listNodes(this.#context.namespace.name, () => true)).readable.get(node),",
    ],
  ),
  snowflake(
    "nonce-reused",
    UNSAFE,
    [WRITE, "nonce: writer.nonce()", 'nonce: ""'],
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
      "this.#grant = grant;",
      "this.#grant = grant; rebase(cursor, [this.tick * shape.time.unit, cursor.generation * shape.generation.unit, ...this.#parts.slice(2)]);",
    ],
  ),
  snowflake("from-ignores-floor", UNSAFE, [PROTOCOL, "?? -1, survey.floor)", "?? -1)"]),
  snowflake(
    "fence-only-raises-floors",
    UNSAFE,
    ["admin/fence-nodes.ts", "of readable)", "of [])"],
    [
      "admin/fence-nodes.ts",
      "return takeOver({ ...meta, term, backfill: null }, takeover, timeline);",
      "return { ...takeOver({ ...meta, term }, takeover, timeline), term: meta.term };",
    ],
  ),
  snowflake("grant-on-read-back", [...UNSAFE, "false-alarm"], READ_BACK),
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

  snowflake("guard-not-checked-after", UNSAFE, ["records/steps.ts", "unguarded && guard?.entry ?", "false ?"]),
  snowflake("fence-short-of-reserve", UNSAFE, [META, "Math.ceil(meta.maxReserveMs / timeline.tickMs)", "0"]),
  snowflake("claim-on-frontier", UNSAFE, [PROTOCOL, "floor) + 1;", "floor, 0);"]),
  snowflake(
    "mint-past-frontier",
    [...UNSAFE, "order"],
    [MINTER, "tick <= grant.frontier", "tick <= grant.frontier + 1"],
  ),
  snowflake("mint-zero", ["value"], [MINTER, "node === 0 ? 0 : -1", "-1"]),
  snowflake("refusal-not-read-back", ["false-alarm"], [WRITE, "!this.#isOurs(found) && ", ""]),
  snowflake("vanished-write-is-a-loss", ["false-alarm"], [WRITE, " && found !== this.#original", ""]),
  snowflake(
    "unknown-write-forgotten",
    ["false-alarm"],
    [PROTOCOL, "const sent = yield* pending.write", "this.#pending = undefined; const sent = yield* pending.write"],
  ),
  snowflake(
    "no-claim-after-loss",
    ["progress"],
    [LEASE, "if (protocol.held !== undefined) return", "if (this.#claims > 0) return"],
  ),
  snowflake("timer-outlives-close", ["leak"], [LEASE, "if (this.#closed) return;", ""]),

  snowflake("lag-past-limit", ["order"], [MINTER, "aheadMs, lag.maxMs)", "aheadMs, 2 * lag.maxMs)"]),
  snowflake(
    "lag-without-leave",
    ["order", "false-alarm"],
    [LEASE, "maxLagMs ? { maxMs: maxLagMs,", "true ? { maxMs: 100,"],
  ),
  snowflake("short-grant-on-frontier", UNSAFE, [PLAN, "(record?.frontier ?? -1) + 1)", "record?.frontier ?? -1)"]),
  snowflake("short-grant-on-refusal", UNSAFE, [
    SHORT,
    "?.acknowledged) return false;",
    ") return false; outcome.acknowledged ??= { record: { rev: 0 } };",
  ]),
  snowflake(
    "short-grant-ends-a-lease",
    ["false-alarm"],
    [PLAN, ' || (record?.state === "held" && record.frontier >= nowTick)', ""],
  ),
  snowflake("short-grant-bridges-a-gap", UNSAFE, [SHORT, " && current.frontier + 1 === from", ""]),
  snowflake("start-over-keeps-lease", UNSAFE, [
    "lease/start-over.ts",
    "if (release !== undefined) yield* release();",
    "",
  ]),
  snowflake(
    "ready-in-a-rollback",
    ["value"],
    [
      "snowflake/generator.ts",
      'if (refusal.reason === "full") return',
      'if (refusal.reason === "rollback") return true; if (refusal.reason === "full") return',
    ],
  ),

  failover("swap-ignores-term", UNSAFE, [META, "guard: term &&", "guard: undefined &&"]),
  failover("swap-misses-failback", UNSAFE, [META, ", entry },", " },"]),
  clocks("no-margin-on-floor", UNSAFE, FLOORS_SET_ONCE, [
    TAKEOVER,
    "...floorsPast(latestTick, timeline, meta),",
    "...floorsPast(latestTick, timeline, meta), floor: floorsPast(tickAt(timeline, term.sinceMs), timeline, meta).floor,",
  ]),
  clocks("no-margin-on-spare-floor", UNSAFE, FLOORS_SET_ONCE, [
    TAKEOVER,
    "...floorsPast(latestTick, timeline, meta),",
    "...floorsPast(latestTick, timeline, meta), spareFloor: floorsPast(tickAt(timeline, term.sinceMs), timeline, meta).spareFloor,",
  ]),
  failover("carry-over-too-short", UNSAFE, [PLAN, "ours.frontier < takeover.latestTick", "false"]),
  failover("carry-over-another", UNSAFE, [PLAN, "found.from > ours.from ||", ""]),
  failover("short-grant-reaches-too-far", UNSAFE, [
    PLAN,
    "Math.min(from + ticks - 1, nowTick + endsWithin)",
    "nowTick + 4 * endsWithin",
  ]),
  failover("short-grant-ignores-floor", UNSAFE, [
    META,
    "Math.max(meta.spareFloor, latestTick + shortReachTicks(timeline, meta))",
    "-1",
  ]),
  failover(
    "lease-on-spare-node",
    UNSAFE,
    [USABLE, "return ordinary;", "return usable;"],
    [USABLE, "contains(ordinaryOf(meta), node) && ", ""],
  ),
  failover("takeover-on-old-clock", UNSAFE, [TAKEOVER, "Math.max(server.nowMs, hostMs)", "recorded.sinceMs"]),
  clocks("reach-by-host-clock", UNSAFE, [
    PROTOCOL,
    "return tickAt(shape, nowMs) + Math.ceil(",
    "return tickAt(shape, Math.max(nowMs, this.#context.clock.peek())) + Math.ceil(",
  ]),
  clocks("short-reach-by-host-clock", UNSAFE, [
    SHORT,
    "return clock.read(shortReachMs(namespace.meta) / 2);",
    "return (function* () { yield* clock.read(); return { grantMs: clock.peek(), idMs: clock.peek(), aheadMs: 0 }; })();",
  ]),
  clocks(
    "expiry-by-host-clock",
    UNSAFE,
    [
      PROTOCOL,
      "survey: surveyAt(namespace, nodes, records, grantMs)",
      "survey: surveyAt(namespace, nodes, records, this.#context.clock.peek())",
    ],
    [
      PROTOCOL,
      "from, frontier: this.#frontierAt(nowMs),",
      "from, frontier: Math.max(from - 1, this.#frontierAt(nowMs)),",
    ],
  ),
  clocks("takeover-on-host-clock", UNSAFE, [TAKEOVER, "Math.max(server.nowMs, hostMs)", "hostMs"]),
  failover("identity-ignored", UNSAFE, [
    TAKEOVER,
    "known.term?.identity, server.identity)",
    "known.term?.identity, undefined)",
  ]),
  snowflake("replicas-not-awaited", [...UNSAFE, "false-alarm"], [META, "Math.min(replicas, maxReplicas) || ", ""]),
  takeover("nobody-carries-over", ["false-alarm", "progress"], [PLAN, "ours.frontier < takeover.latestTick", "true"]),
  takeover("spare-nodes-barred-in-full", ["progress"], [META, "counts ? record : ", ""]),

  restore("lost-first-term-ignored", UNSAFE, [TAKEOVER, "is?.origin !== was.origin", "false"]),
  restore("spare-floor-on-ordinary-node", UNSAFE, [
    PLAN,
    "spareFloorOf(meta) : leaseFloor(meta)",
    "spareFloorOf(meta) : spareFloorOf(meta)",
  ]),
  restore("lost-raise-ignored", UNSAFE, [
    TAKEOVER,
    "Math.max(found.maxReserveMs, known.maxReserveMs)",
    "found.maxReserveMs",
  ]),
  restore("no-wait-after-a-start", UNSAFE, [TAKEOVER, "differ(recorded.start, start) || ", ""]),
  restore("no-wait-for-a-new-namespace", UNSAFE, ["namespace/namespace.ts", "neverUsed ? first", "true ? first"]),
  restore("record-not-watched", UNSAFE, ["lease/watch.ts", "if (this.#abort.signal.aborted) return;", "return;"]),
  restore("proof-not-recorded", UNSAFE, [VIEW, "yield* this.recordLoss(write.takeoverId);", ""]),

  ranges("range-ignores-leases", UNSAFE, [RESERVE, ", ...frontiers)", ")"]),
  ranges("range-records-left-open", UNSAFE, [
    RESERVE,
    "{ nodes, records, frontierOver,",
    "{ nodes: nodes.slice(0, 1), records, frontierOver,",
  ]),
  ranges("range-conflict-ignored", UNSAFE, [
    "admin/reserved-records.ts",
    "if (!outcome.acknowledged) left.push(node);",
    "",
  ]),
  ranges("range-does-not-wait", UNSAFE, [RESERVE, "if (waitMs <= 0) return", "return"]),
  ranges("ranges-may-overlap", UNSAFE, [
    RESERVE,
    "it.name !== wanted.name && meet(rangeOf(it), rangeOf(wanted))",
    "it.name !== wanted.name && it.node === wanted.node",
  ]),
  ranges("release-ignores-floor", UNSAFE, [RELEASE, "Math.max(floor, entry.from)", "entry.from"]),
  ranges("release-takes-a-later-name", UNSAFE, [RELEASE, "earlier !== undefined && floor <= earlier.floor", "false"]),
  ranges(
    "release-not-recorded",
    ["progress"],
    [RELEASE, "withRelease(meta, release) : meta", "{ ...withRelease(meta, release), releases: undefined } : meta"],
  ),

  sequence("sequence-does-not-halt", [...UNSAFE, "order"], [SKIP, "if (!countersOf(meta).halted ||", "if (true ||"]),
  sequence("sequence-does-not-skip", [...UNSAFE, "order", "false-alarm"], [SKIP, "if (skip === 0n)", "if (true)"]),
  sequence(
    "new-counter-does-not-skip",
    [...UNSAFE, "order"],
    [SKIP, "if (skip === 0n)", "if (skip === 0n || !record)"],
  ),
  sequence("counter-does-not-wait", UNSAFE, [VIEW, "if (startWaitMs === 0) return;", "return;"]),
  sequence("block-on-timeout", UNSAFE, [
    ALLOCATOR,
    "if (this.#pending === undefined) {",
    "if (this.#pending) { const { block } = this.#pending; this.#pending = undefined; return block; } {",
  ]),
  sequence("block-on-refusal", UNSAFE, [ALLOCATOR, 'return "conflict";\n    }', "return block;\n    }"]),
  sequence("block-on-read-back", UNSAFE, READ_BACK),
  sequence("block-nonce-reused", UNSAFE, [WRITE, "nonce: writer.nonce()", 'nonce: ""']),
  sequence(
    "hand-back-over-another",
    [...UNSAFE, "false-alarm"],
    [ALLOCATOR, "if (!isLast || this.#counter.isStale) return;", "this.#counter.adopt(yield* this.#counter.read());"],
  ),
  sequence(
    "hand-back-a-used-value",
    [...UNSAFE, "false-alarm"],
    [ALLOCATOR, "{tail.first}`,", "{tail.first - this.#detector.series.step}`,"],
  ),
  sequence(
    "strict-serves-latecomers",
    ["order"],
    [
      FETCHER,
      "of this.#batch.splice(0))",
      "of [...this.#queue].filter(((room) => ({ request }) => (room -= request.count) >= 0)(block.count)))",
    ],
  ),
  sequence(
    "strict-keeps-leftovers",
    ["order", "value"],
    [
      FETCHER,
      "resolve(request.toResult([share]));",
      "const { size } = this.#queue; resolve(request.toResult([share])); if (this.#queue.size === size) this.buffer.add(share, 0, 0);",
    ],
  ),
  sequence("scope-ignores-floor", [...UNSAFE, "order"], [ALLOCATOR, "return !mustAsk ||", "return true ||"]),
  sequence(
    "scope-trusts-own-record",
    [...UNSAFE, "order"],
    [
      ALLOCATOR,
      "|| this.#counter.scope !== undefined;",
      "|| (this.#counter.scope !== undefined && !this.#counter.latest.own);",
    ],
  ),

  backfill("backfill-on-refusal", UNSAFE, [
    "records/update.ts",
    "if (outcome.acknowledged) return outcome.acknowledged;",
    "return outcome.acknowledged ?? { record: body };",
  ]),
  backfill("entry-not-confirmed", UNSAFE, [
    "records/update.ts",
    "yield* confirm(key, current, writer)",
    "{ acknowledged: current }",
  ]),
  backfill("intervals-may-touch", UNSAFE, [CLAIM, "from <= wanted.frontier", "from < wanted.frontier"]),
  backfill(
    "backfill-on-live-node",
    UNSAFE,
    [CLAIM, "let node = kept.first", "let node = 0"],
    [CLAIM, STILL_KEPT, "true"],
  ),
  backfill("backfill-does-not-halt", UNSAFE, [CLAIM, "if (countersOf(meta).halted) throw", "if (false) throw"]),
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

  overload("fetches-unbounded", ["progress", "false-alarm"], [TRAFFIC, "MIN_FETCHES = 32", "MIN_FETCHES = 1e6"]),
  overload("each-scope-retries", ["progress"], [TRAFFIC, "if (this.#down) this.#probes ??= 0;", ""]),
  overload(
    "abandoned-work-is-done",
    ["progress"],
    [FETCHER, "if (this.#queue.size === 0) this.#permitWait?.abort();", ""],
  ),
  overload("oldest-always-first", ["progress"], ["stores/semaphore.ts", "> 2 * this.#holdMs", ">= 0"]),
];
