import fs from "node:fs";
import { dirname, join } from "node:path";

const MAX_CHILDREN = 8;

/**
 * When the directory was made, in Unix milliseconds: Deno gives no finer, and all runtimes must agree. It is `undefined`
 * if the directory is missing, or if the time may not be true.
 *
 * Where there is no birth time, some systems give 0, and others the time of the last change or write. A directory that
 * was filled at once looks the same, so its neighbours on the disk must then show that this system does neither.
 */
export function birthTimeMs(directory: string): bigint | undefined {
  const own = fs.statSync(directory, { bigint: true, throwIfNoEntry: false });
  if (own === undefined || own.birthtimeMs <= 0n) return undefined;
  let [notLastChange, notLastWrite] = [false, false];
  for (const { dev, birthtimeNs, ctimeNs, mtimeNs } of withNeighbours(directory, own)) {
    if (dev !== own.dev) continue;
    notLastChange ||= birthtimeNs !== ctimeNs;
    notLastWrite ||= birthtimeNs !== mtimeNs;
    if (notLastChange && notLastWrite) return own.birthtimeMs;
  }
  return undefined;
}

function* withNeighbours(directory: string, own: fs.BigIntStats): Generator<fs.BigIntStats> {
  yield own;
  try {
    for (const name of fs.readdirSync(directory).slice(0, MAX_CHILDREN)) {
      const child = fs.statSync(join(directory, name), { bigint: true, throwIfNoEntry: false });
      if (child) yield child;
    }
    for (let path = fs.realpathSync(directory); path !== dirname(path); path = dirname(path)) {
      yield fs.statSync(dirname(path), { bigint: true });
    }
  } catch {
    // A runtime's own permissions may end at the store's directory.
  }
}
