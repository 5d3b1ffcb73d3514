// One instance of a function: node instance.js URL idle|frozen. It says that it is up, waits for a request, and prints its ID.
import { once } from "node:events";
import { writeSync } from "node:fs";
import { getGenerator } from "graupel";
import "pg";

const [store, afterwards] = process.argv.slice(2);
const ids = getGenerator({ store, onDemand: true });
writeSync(1, "up");
await once(process.stdin, "data");
writeSync(1, await ids.nextAsync().then(String, () => "failed"));
// Sooner than any platform could: before a single timer has run.
if (afterwards === "frozen") process.kill(process.pid, "SIGSTOP");
