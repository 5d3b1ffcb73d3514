/** More than the days of a century and a half. */
const MAX_ENTRIES = 65_536;

/** Remembers the results of `compute`, in bounded memory. It does not remember what `compute` throws. */
export function memoize<Key, Value extends object | number | null>(compute: (key: Key) => Value): (key: Key) => Value {
  const results = new Map<Key, Value>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) {
      result = compute(key);
      if (results.size === MAX_ENTRIES) results.clear();
      // A copy, because a substring keeps alive the whole chunk of the file that it was cut from.
      results.set(structuredClone(key), result);
    }
    return result;
  };
}
