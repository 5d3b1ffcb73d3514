// Each format beside its rivals. Every string is hashed, on both sides, and the hash is part of the time.
import { contest, leadOver } from "../contest.ts";
import type { Maker } from "../subjects/formats.ts";
import { atLeast, type Figure, type Row, versioned } from "../suite.ts";

const CONTESTS: readonly { work: string; ours: Maker; peers: Maker[]; times: number }[] = [
  { work: "UUIDv7", ours: "graupel uuidv7", peers: ["uuidv7", "uuid"], times: 4 },
  { work: "UUIDv4", ours: "graupel uuidv4", peers: ["crypto.randomUUID"], times: 2 },
  { work: "ULID, monotonic", ours: "graupel ulid", peers: ["ulid", "ulidx"], times: 2.5 },
  { work: "KSUID", ours: "graupel ksuid", peers: ["ksuid"], times: 5 },
  { work: "TypeID", ours: "graupel typeid", peers: ["typeid-js"], times: 5 },
  { work: "NanoID", ours: "graupel nanoid", peers: ["nanoid"], times: 1 },
  { work: "NanoID in base 62", ours: "graupel nanoid base62", peers: ["nanoid base62"], times: 1 },
  { work: "NanoID in hex", ours: "graupel nanoid hex", peers: ["nanoid hex"], times: 1 },
];

function nameOf(maker: Maker): string {
  if (maker.startsWith("graupel")) return "graupel";
  return maker === "crypto.randomUUID" ? maker : versioned(maker.split(" ")[0] as string);
}

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const { work, ours, peers, times } of CONTESTS) {
    const subjects = Object.fromEntries([ours, ...peers].map((maker) => [nameOf(maker), [maker]]));
    const timed = await contest(new URL("../subjects/formats.ts", import.meta.url), subjects);
    const [own, ...rivals] = Object.values(timed) as [Figure, ...Figure[]];
    rows.push({
      work: `${work}, made and hashed`,
      figures: [own, ...rivals],
      targets: [atLeast(times, "times as fast as the fastest peer", leadOver(own, rivals))],
    });
  }
  return rows;
}
