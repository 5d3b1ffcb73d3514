import type { Term } from "./contract.ts";

/**
 * The term of a store that loses no write in a failover, and heeds no guard. Only records that came from another kind
 * of store name another.
 */
export function soleTerm(id: string, previous: string | undefined): Pick<Term, "id" | "continues" | "unguarded"> {
  return { id, continues: previous === undefined || previous === id, unguarded: true };
}
