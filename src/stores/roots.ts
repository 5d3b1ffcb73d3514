// The first segments of a store's keys.

export const MAX_ROOTS = 100;

/**
 * For a server that keeps its keys in byte order. It asks for one key of each root, and jumps over the others.
 *
 * @param firstKey Gives the lowest key that is not below `from`.
 */
export async function scanRoots(firstKey: (from: string) => Promise<string | undefined>): Promise<string[]> {
  const roots = new Set<string>();
  // A root comes up twice if it is a whole key too.
  for (let from = "", asked = 0; roots.size < MAX_ROOTS && asked < 2 * MAX_ROOTS; asked++) {
    const key = await firstKey(from);
    if (key === undefined) break;
    const [root = ""] = key.split("/");
    roots.add(root);
    // "-" is the lowest character of a key, and "0" follows "/".
    from = key === root ? `${root}-` : `${root}0`;
  }
  return [...roots];
}
