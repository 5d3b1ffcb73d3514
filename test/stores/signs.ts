// For tests of the signs by which a store shows that it has gone back.
import { expect } from "vitest";

let keys = 0;

/**
 * Makes `event` happen, and gives the names of the parts of the term that it changed. A guard from before must then be
 * refused if and only if one did, and a guard from after must pass.
 */
export async function signsOf(store, event, storeAfter = () => store) {
  await store.swap(`signs/${++keys}`, undefined, "x");
  const before = await store.term(undefined);
  await event();
  const later = await storeAfter();
  const after = await later.term(undefined);
  const changed = ["id", "identity", "start"].filter((part) => before[part] !== after[part]);
  if (after.unguarded) return changed;
  const swapUnder = (term) => later.swap(`signs/${++keys}`, undefined, "x", { guard: guardOf(term) });
  expect(await swapUnder(before)).toBe(changed.length === 0);
  expect(await swapUnder(after)).toBe(true);
  return changed;
}

export function guardOf({ id, identity = "", start = "" }) {
  return { term: id, identity, start };
}

export async function restoreNoteOf(store) {
  return (await store.diagnose()).find(({ subject }) => subject === "restore").message;
}
