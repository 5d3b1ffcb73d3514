/** Says whether callers may start the scope with this key, which the store does not hold. */
export type ScopeAllowance = (key: string) => boolean | Promise<boolean>;

/** A scope is asked about only until its first write, so the latest few are enough. */
const MAX_REMEMBERED = 10_000;

/** Allows `maxNewScopes` of them. One that several workers ask about at once counts once. */
export function scopeAllowance(maxNewScopes: number): ScopeAllowance {
  const latest = new Set<string>();
  let started = 0;
  return (key) => {
    if (latest.has(key)) return true;
    if (started >= maxNewScopes) return false;
    started++;
    if (latest.add(key).size > MAX_REMEMBERED) {
      const [oldest] = latest;
      latest.delete(oldest as string);
    }
    return true;
  };
}
