// Times next() on the store whose URL is the first argument, and counts the calls that it makes to the store.
import { openGenerator } from "graupel";
import { openStore, type Store } from "graupel/stores";
import { answer, timeCalls } from "../timing.ts";

export interface NextCost {
  readonly ns: number;
  readonly storeCalls: number;
}

let storeCalls = 0;

function counted<Calls extends object>(calls: Calls): Calls {
  return new Proxy(calls, {
    get(target, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== "function") return name === "sync" && member ? counted(member) : member;
      return (...args: unknown[]) => {
        storeCalls++;
        return member(...args);
      };
    },
  });
}

const store: Store = await openStore(process.argv[2] as string);
const ids = await openGenerator({
  store: counted(store),
  namespace: "next",
  create: true,
  neverUsed: true,
  reserveMs: 60_000,
});
if (storeCalls === 0) throw new Error("The count missed the claim, so it would miss anything.");
storeCalls = 0;
const { ns } = timeCalls(() => ids.next(), { restMs: 1 });
answer({ ns, storeCalls } satisfies NextCost);
await ids.close();
await store.close();
