// Times next() on a lease, in one build of graupel: node leased-next.js ENTRY_FILE OPTIONS_AS_JSON
import { createRequire } from "node:module";
import { answer, timeCalls } from "../timing.ts";

const [entry = "", options = ""] = process.argv.slice(2);
const { openGenerator } = createRequire(import.meta.url)(entry) as typeof import("graupel");
const ids = await openGenerator({ store: "memory:", reserveMs: 300_000, ...JSON.parse(options) });
answer(timeCalls(() => ids.next(), { restMs: 1 }));
await ids.close();
