// A vector clock as one would write it in a few lines. It checks stamps from outside, and hands out copies.
export type Stamp = Record<string, number>;

function check(stamp: Stamp): string[] {
  if (typeof stamp !== "object" || stamp === null || Array.isArray(stamp)) throw new Error("Not a stamp.");
  const names = Object.keys(stamp);
  if (names.length > 1024) throw new Error("Too many names.");
  for (const name of names) {
    const counter = stamp[name] as number;
    if (name === "" || name.length > 128 || !Number.isSafeInteger(counter) || counter < 0)
      throw new Error("Bad entry.");
  }
  return names;
}

export function compare(a: Stamp, b: Stamp): string {
  const [inA, inB] = [check(a), check(b)];
  const isAfter = inA.some((name) => (a[name] as number) > (b[name] ?? 0));
  const isBefore = inB.some((name) => (b[name] as number) > (a[name] ?? 0));
  if (isAfter) return isBefore ? "concurrent" : "after";
  return isBefore ? "before" : "equal";
}

export function createClock(node: string): { tick(): Stamp; receive(remote: Stamp): Stamp } {
  const last: Stamp = {};
  function tick(): Stamp {
    last[node] = (last[node] ?? 0) + 1;
    return { ...last };
  }
  return {
    tick,
    receive(remote) {
      for (const name of check(remote)) last[name] = Math.max(last[name] ?? 0, remote[name] as number);
      return tick();
    },
  };
}
