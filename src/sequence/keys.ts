// Where a sequence's records lie. Scopes have a branch to themselves, so that listing sequences never reads them.
import { invalid } from "../core/check.ts";

export interface SequenceName {
  readonly namespace: string;
  readonly name: string;
}

/** The most whose key fits in 512 characters under the longest names. */
const MAX_SCOPE_BYTES = 200;
const SEGMENTS = /.{1,120}/g;

export function sequencesPrefix(namespace: string): string {
  return `${namespace}/sequence/`;
}

export function scopesPrefix({ namespace, name }: SequenceName): string {
  return `${namespace}/scope/${name}/`;
}

/** The key of a scope's counter, or with no scope, of the sequence's own record. */
export function counterKey(id: SequenceName, scope?: string): string {
  return scope === undefined ? sequencesPrefix(id.namespace) + id.name : scopesPrefix(id) + spell(scope);
}

/** Where clients ask for a turn at a counter: for a short one, and for a long one. */
export function turnKeys({ namespace, name }: SequenceName, scope?: string): string[] {
  const counter = scope === undefined ? name : `${name}/${spell(scope)}`;
  return [`${namespace}/turn/${counter}`, `${namespace}/long-turn/${counter}`];
}

/** Refuses a lone surrogate: UTF-8 spells them all alike, so two scopes would share a key. */
export function checkScope(scope: unknown): string {
  const fits = (text: string) => text.length <= MAX_SCOPE_BYTES && Buffer.byteLength(text) <= MAX_SCOPE_BYTES;
  if (typeof scope === "string" && scope !== "" && fits(scope) && !/\p{Surrogate}/u.test(scope)) return scope;
  throw invalid("A scope", scope, `well-formed text of 1 to ${MAX_SCOPE_BYTES} bytes in UTF-8`);
}

/** Reversible, and not a hash, so no two scopes can share a key. */
function spell(scope: string): string {
  return (Buffer.from(scope).toString("base64url").match(SEGMENTS) as string[]).join("/");
}
