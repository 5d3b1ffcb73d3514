import { examine } from "../../src/admin/doctor.ts";
import { fenceNamespace } from "../../src/admin/fence.ts";
import { init } from "../../src/admin/init.ts";
import { resume } from "../../src/admin/resume.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { run } from "../../src/records/run.ts";
import { fleet } from "./fleet.ts";
import { pass } from "./time.ts";

/** The three kinds of network store, each with its `server` for `setUp`. */
export const STORES = [
  ["guards", {}],
  ["cannot guard", { unguarded: true }],
  ["has no term", null],
];

/** A namespace that `init` made, and how to lose all that is written after it. */
export async function setUp(settings = {}, server = {}) {
  const it = fleet({ create: false }, server ?? undefined);
  const wipe = it.backUp();
  const { store } = it.link();
  const operate = (steps) => run(steps, store, systemRuntime);
  const namespace = "default";
  const initWith = (request) => operate(init({ namespace, ...request }, systemRuntime));
  await initWith({ neverUsed: true, ...settings });
  const restore = it.backUp();
  return {
    ...it,
    store,
    initWith,
    wipe,
    /** Puts the store back to just after `init`, with no sign of it. */
    restore,
    fence: () => operate(fenceNamespace({ namespace, marginMs: 60_000 }, systemRuntime)),
    resume: (skip) => operate(resume({ namespace, skip }, systemRuntime)),
    /** With `calls` in place of the store's own. */
    async doctor(calls = {}) {
      const examined = { ...store, ...calls };
      const perform = (steps) => run(steps, examined, systemRuntime);
      const findings = await examine({ store: examined, namespace, maxSkewMs: 10_000, perform }, systemRuntime);
      return findings.map(({ level, subject, message }) => `${level} ${subject}: ${message}`).join("\n");
    },
    loseAll(facts) {
      restore();
      it.failOver(facts);
    },
    /** Resolves with the generator, its first ID, and how long that took. */
    async start(options) {
      const startMs = Date.now();
      let ended = false;
      const starting = it.open({ timeoutMs: 600_000, ...options }).then(async (client) => {
        const first = client.ids.layout.decode(await client.ids.nextAsync());
        return { ...client, first, waitedMs: Date.now() - startMs };
      });
      void starting.catch(() => {}).then(() => (ended = true));
      await pass(0);
      while (!ended) await pass(500);
      return starting;
    },
  };
}
