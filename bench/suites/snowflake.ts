import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openGenerator } from "graupel";
import { BIN, root } from "../../test/support/paths.ts";
import { contest, leadOver } from "../contest.ts";
import { isolate } from "../isolate.ts";
import type { TightLoop } from "../subjects/tight-loop.ts";
import { atLeast, atMost, type Figure, quantile, type Row, versioned } from "../suite.ts";

const PEERS = ["@sapphire/snowflake", "snowyflake", "flake-idgen", "nodejs-snowflake"];
const CROWDED = "graupel, beside three other layouts";
const COARSE = "graupel, coarseClock";
const FILL = "graupel, fill(), which makes no bigint";
const LIMIT = "the limit: Date.now() and a bigint";
const STRINGS = {
  read: { title: "nextString(), then read", times: 2.5 },
  written: { title: "nextString(), then written to a buffer", times: 1.8 },
};
const STARTS = 40;

const onStore = (measure: (store: string) => Row | Promise<Row>) => async (): Promise<Row> => {
  const store = mkdtempSync(join(tmpdir(), "graupel-bench-"));
  try {
    await (await openGenerator({ store, create: true })).close();
    return await measure(store);
  } finally {
    rmSync(store, { recursive: true });
  }
};

export const ROWS: Record<string, () => Promise<Row>> = {
  next: onStore(next),
  read: onStore((store) => nextString(store, "read")),
  written: onStore((store) => nextString(store, "written")),
  async: onStore((store) =>
    besideTwin(store, "await nextAsync()", {
      "await next()": ["leased", "awaited"],
      leased: ["leased", "nextAsync"],
      "on demand": ["onDemand", "nextAsync"],
      "through getGenerator": ["shared", "nextAsync"],
      "with a signal": ["leased", "signal"],
    }),
  ),
  "many-async": onStore((store) =>
    besideTwin(store, "await nextManyAsync(1)", {
      "await nextMany(1)": ["leased", "awaitedMany"],
      leased: ["leased", "nextManyAsync"],
    }),
  ),
  sparse: onStore((store) => sparse(store, "sparse", "next()")),
  "sparse-async": onStore((store) => sparse(store, "sparseAsync", "await nextAsync()")),
  loop: onStore(tightLoop),
  start: onStore((store) => startUp(join(store, "cli"))),
  import: async () => importing(),
};

/** Times subjects that are each a generator or a rival, and the work that it does. */
function timeEach<Name extends string>(store: string, subjects: Record<Name, readonly [string, string]>) {
  const entries = Object.entries<readonly string[]>(subjects).map(([name, args]) => [name, [...args, store]]);
  return contest<Name>(new URL("../subjects/snowflake.ts", import.meta.url), Object.fromEntries(entries));
}

/** Times graupel and the peers at one piece of work, in turns with any others. */
async function besidePeers<Other extends string>(
  store: string,
  work: string,
  others: Record<Other, readonly [string, string]>,
) {
  const peers = Object.fromEntries(PEERS.map((peer) => [versioned(peer), [peer, work] as const]));
  const own = { graupel: ["leased", work], [CROWDED]: ["crowded", work] } as const;
  const timed = await timeEach<keyof typeof own | Other>(store, { ...own, ...peers, ...others });
  const figures = Object.values<Figure>(timed);
  const rivals = figures.filter(({ subject }) => subject in peers);
  return { timed, figures, lead: leadOver(timed.graupel, rivals) };
}

async function next(store: string): Promise<Row> {
  const { timed, figures, lead } = await besidePeers(store, "next", {
    [LIMIT]: ["limit", "next"],
    "Date.now()": ["Date.now", ""],
    [COARSE]: ["coarse", "next"],
    [FILL]: ["leased", "fill"],
  });
  const times = (subject: keyof typeof timed, base: keyof typeof timed) => timed[subject].value / timed[base].value;
  return {
    work: "next()",
    figures,
    targets: [
      atMost(1.1, "times the limit", times("graupel", LIMIT)),
      atMost(1.1, "times the limit, beside three other layouts", times(CROWDED, LIMIT)),
      atLeast(2.5, "times as fast as the fastest peer", lead),
      atMost(0.5, "times a bare Date.now(), with coarseClock", times(COARSE, "Date.now()")),
      atLeast(15, "times as fast for each ID of fill()", times("graupel", FILL)),
    ],
  };
}

async function nextString(store: string, work: keyof typeof STRINGS): Promise<Row> {
  const { figures, lead } = await besidePeers(store, work, { "Date.now()": ["Date.now", ""] });
  const { title, times } = STRINGS[work];
  return { work: title, figures, targets: [atLeast(times, "times as fast as the fastest peer", lead)] };
}

async function sparse(store: string, work: string, call: string): Promise<Row> {
  const peers = Object.fromEntries(PEERS.map((peer) => [versioned(peer), [peer, work] as const]));
  const { graupel, ...rivals } = await timeEach(store, { graupel: ["leased", work], ...peers });
  return {
    work: `one ${call} a millisecond, in a new process`,
    figures: [graupel, ...Object.values<Figure>(rivals)],
    targets: [atMost(2, "times the fastest peer", 1 / leadOver(graupel, Object.values(rivals)))],
  };
}

/** Async calls that need not wait, beside the first subject: their synchronous twin, with the same `await`. */
async function besideTwin(
  store: string,
  work: string,
  subjects: Record<string, readonly [string, string]>,
): Promise<Row> {
  const [twin, ...calls] = Object.values(await timeEach(store, subjects)) as [Figure, ...Figure[]];
  const targets = calls.map(({ subject, value }) =>
    atMost(1.3, `times ${twin.subject}: ${subject}`, value / twin.value),
  );
  return { work, figures: [twin, ...calls], targets };
}

async function tightLoop(store: string): Promise<Row> {
  const loop = await isolate<TightLoop>(new URL("../subjects/tight-loop.ts", import.meta.url), store);
  return {
    work: "a tight loop for 10 s",
    figures: [{ subject: "graupel", value: loop.idsPerSecond, unit: "IDs/s" }],
    targets: [
      atLeast(95, "% of the layout's 4,096,000 a second", loop.idsPerSecond / 40_960),
      atMost(0.5, "cores", loop.cores),
      atMost(0, "IDs repeated or out of order", loop.disorders),
      atMost(1024, "KiB of heap growth", loop.heapGrowthKiB),
    ],
  };
}

/** The median of each subject, all of which take turns. */
function medians<Name extends string>(subjects: Record<Name, () => number>): Record<Name, number> {
  const runs = Object.entries<() => number>(subjects).map(([name, time]) => ({ name, time, values: [] as number[] }));
  for (let n = 0; n < STARTS; n++) for (const { time, values } of runs) values.push(time());
  return Object.fromEntries(runs.map(({ name, values }) => [name, quantile(values, 0.5)])) as Record<Name, number>;
}

/** In a bare environment: a variable such as NODE_EXTRA_CA_CERTS slows all alike, and would flatter a ratio. */
function runNode(args: string[], env: NodeJS.ProcessEnv = {}): string {
  const { status, stdout } = spawnSync(process.execPath, args, { env, cwd: root, encoding: "utf8" });
  if (status !== 0) throw new Error(`node ${args.join(" ")} exited with ${status}`);
  return stdout;
}

function importing(): Row {
  const time = (name: string) => () => {
    const program = `const startMs = performance.now(); await import("${name}"); console.log(performance.now() - startMs)`;
    return Number(runNode(["--input-type=module", "-e", program]));
  };
  const { graupel, uuid } = medians({ graupel: time("graupel"), uuid: time("uuid") });
  return {
    work: 'import "graupel"',
    figures: [
      { subject: "graupel", value: graupel, unit: "ms" },
      { subject: versioned("uuid"), value: uuid, unit: "ms" },
    ],
    targets: [atMost(1, "times uuid", graupel / uuid)],
  };
}

function startUp(state: string): Row {
  function time(args: string[]): number {
    const startMs = performance.now();
    runNode(args, { XDG_STATE_HOME: state });
    return performance.now() - startMs;
  }
  time([BIN, "init"]);
  const { graupel, node } = medians({ graupel: () => time([BIN, "next"]), node: () => time(["-e", "0"]) });
  return {
    work: "graupel next, start to exit",
    figures: [
      { subject: "graupel", value: graupel, unit: "ms" },
      { subject: "node -e 0", value: node, unit: "ms" },
    ],
    targets: [atMost(2.5, "times node -e 0", graupel / node)],
  };
}
