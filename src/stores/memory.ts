import type { Store } from "./contract.ts";
import { embeddedStore } from "./embedded.ts";

/** A store for tests. Each call makes a new, empty one, so IDs are unique only among those who share this object. */
export function memoryStore(): Store {
  const values = new Map<string, string>();
  const store = embeddedStore({
    get: (key) => values.get(key),
    list: (prefix) => [...values].filter(([key]) => key.startsWith(prefix)).map(([key, value]) => ({ key, value })),
    swap(key, expected, next) {
      if (values.get(key) !== expected) return false;
      values.set(key, next);
      return true;
    },
  });
  return { ...store, ephemeral: true };
}
