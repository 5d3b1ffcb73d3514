import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openGenerator } from "graupel";
import { freePort } from "../../test/support/servers/ports.ts";
import { contest } from "../contest.ts";
import { isolate } from "../isolate.ts";
import type { Started } from "../subjects/shared.ts";
import { atMost, type Row } from "../suite.ts";

const script = new URL("../subjects/shared.ts", import.meta.url);
const WAYS = ["openGenerator", "openGenerator, detached", "getGenerator", "getGenerator, detached"] as const;

export async function run(): Promise<Row[]> {
  const store = mkdtempSync(join(tmpdir(), "graupel-bench-"));
  try {
    await (await openGenerator({ store, create: true })).close();
    return [await calls(store), await startUp()];
  } finally {
    rmSync(store, { recursive: true });
  }
}

async function calls(store: string): Promise<Row> {
  const figures = Object.values(await contest(script, Object.fromEntries(WAYS.map((way) => [way, [way, store]]))));
  const [direct, ...others] = figures;
  return {
    work: "next()",
    figures,
    targets: others.map(({ subject, value }) =>
      atMost(1.1, `times the direct call: ${subject}`, value / (direct?.value ?? Number.NaN)),
    ),
  };
}

async function startUp(): Promise<Row> {
  const url = `postgres://bench@127.0.0.1:${await freePort()}/ids`;
  const [unused, used] = [await isolate<Started>(script, "unused", url), await isolate<Started>(script, "used", url)];
  return {
    work: "importing graupel, and getGenerator on a PostgreSQL URL",
    figures: [
      { subject: "once ready() is called, for comparison", value: used.connections, unit: "connections" },
      { subject: "once ready() is called, for comparison", value: used.timers, unit: "timers" },
    ],
    targets: [atMost(0, "connections", unused.connections), atMost(0, "timers", unused.timers)],
  };
}
