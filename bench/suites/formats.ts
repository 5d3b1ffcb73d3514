// Each format beside its rivals. Every string is hashed, on both sides, and the hash is part of the time.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { contest, leadOver } from "../contest.ts";
import type { Maker } from "../subjects/formats.ts";
import { atLeast, type Figure, type Row, versioned } from "../suite.ts";

interface Contest {
  readonly work: string;
  readonly ours: Maker;
  /** The format's usual makers, and how many times as fast as those graupel must be. */
  readonly peers: readonly Maker[];
  readonly times: number;
  /** A newer and faster maker, which graupel must not be behind. */
  readonly uniku?: Maker;
  readonly node?: string;
}

const NODE_26 = fileURLToPath(new URL("../../.runtimes/node26/bin/node", import.meta.url));

const CONTESTS: readonly Contest[] = [
  { work: "UUIDv7", ours: "graupel uuidv7", peers: ["uuidv7", "uuid"], times: 4, uniku: "uniku uuidv7" },
  { work: "On Node.js 26, UUIDv7", ours: "graupel uuidv7", peers: ["crypto.randomUUIDv7"], times: 1, node: NODE_26 },
  { work: "UUIDv4", ours: "graupel uuidv4", peers: ["crypto.randomUUID"], times: 2, uniku: "uniku uuidv4" },
  { work: "ULID, monotonic", ours: "graupel ulid", peers: ["ulid", "ulidx"], times: 2.5, uniku: "uniku ulid" },
  { work: "KSUID", ours: "graupel ksuid", peers: ["ksuid"], times: 5, uniku: "uniku ksuid" },
  { work: "TypeID", ours: "graupel typeid", peers: ["typeid-js"], times: 5, uniku: "uniku typeid" },
  { work: "NanoID", ours: "graupel nanoid", peers: ["nanoid"], times: 1, uniku: "uniku nanoid" },
  { work: "NanoID in base 62", ours: "graupel nanoid base62", peers: ["nanoid base62"], times: 1 },
  { work: "NanoID in hex", ours: "graupel nanoid hex", peers: ["nanoid hex"], times: 1 },
];

function nameOf(maker: Maker): string {
  if (maker.startsWith("graupel")) return "graupel";
  return maker.startsWith("crypto.") ? maker : versioned(maker.split(" ")[0] as string);
}

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const { work, ours, peers, times, uniku, node } of CONTESTS) {
    if (node !== undefined && !existsSync(node)) {
      console.error(`The row "${work}" is left out, since there is no ${node}.`);
      continue;
    }
    const makers = uniku === undefined ? [ours, ...peers] : [ours, ...peers, uniku];
    const subjects = Object.fromEntries(makers.map((maker) => [nameOf(maker), [maker]]));
    const timed = await contest(new URL("../subjects/formats.ts", import.meta.url), subjects, node);
    const [own, ...rivals] = Object.values(timed) as [Figure, ...Figure[]];
    const targets = [
      atLeast(times, "times as fast as the fastest usual peer", leadOver(own, rivals.slice(0, peers.length))),
    ];
    if (uniku !== undefined) targets.push(atLeast(1, "times as fast as uniku", leadOver(own, rivals.slice(-1))));
    rows.push({ work: `${work}, made and hashed`, figures: [own, ...rivals], targets });
  }
  return rows;
}
