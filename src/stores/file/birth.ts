import fs from "node:fs";
import { dirname } from "node:path";

/**
 * When the directory was made, in Unix milliseconds: Deno gives no finer, and all runtimes must agree. It is `undefined`
 * if the directory is missing, or if the time may not be true.
 *
 * Where there is no birth time, some systems give 0, and others the time of the last change. A directory that was
 * filled at once looks like the latter, so it is believed only if one above it, on its disk, has times that differ.
 */
export function birthTimeMs(directory: string): bigint | undefined {
  const own = fs.statSync(directory, { bigint: true, throwIfNoEntry: false });
  if (own === undefined || own.birthtimeMs <= 0n) return undefined;
  return hasOwnBirthTime(own) || isShownAbove(directory, own.dev) ? own.birthtimeMs : undefined;
}

function isShownAbove(directory: string, disk: bigint): boolean {
  try {
    for (let path = fs.realpathSync(directory); path !== dirname(path); path = dirname(path)) {
      const above = fs.statSync(dirname(path), { bigint: true });
      if (above.dev !== disk) return false;
      if (hasOwnBirthTime(above)) return true;
    }
  } catch {
    // A runtime's own permissions may end at the store's directory.
  }
  return false;
}

function hasOwnBirthTime({ birthtimeNs, ctimeNs, mtimeNs }: fs.BigIntStats): boolean {
  return birthtimeNs !== ctimeNs && birthtimeNs !== mtimeNs;
}
