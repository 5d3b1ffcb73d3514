import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";

export type OpenStore = (url: string) => Promise<Store>;

export interface StoreInUse {
  readonly store: Store;
  /** Closes the store if it was opened here from a URL. Never rejects. */
  readonly release: () => Promise<void>;
}

/** Checks a `store` option. There is no default: a silent one is how two hosts come to share a node. */
export async function useStore(option: Store | string | undefined, openStore: OpenStore): Promise<StoreInUse> {
  if (typeof option === "string") {
    const store = await openStore(option);
    return { store, release: () => store.close().catch(() => {}) };
  }
  if (typeof option?.get === "function" && typeof option.list === "function" && typeof option.swap === "function") {
    return { store: option, release: async () => {} };
  }
  const hint =
    option === undefined
      ? "It is undefined: is its environment variable set?"
      : "A pool or a client needs its adapter, such as postgresStore(pool), or sqlStore({ dialect, query }) for any SQL driver or ORM. A promise needs awaiting.";
  throw new GraupelError("INVALID_ARGUMENT", `store must be a URL, a path or a Store. ${hint}`);
}
