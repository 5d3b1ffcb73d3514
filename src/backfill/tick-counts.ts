// A number for each of millions of ticks. A Map takes about 80 bytes an entry for such keys and stops at 2^24 of
// them; these hash tables take 11 to 22 bytes.

/**
 * Each page is a table of its own, so that a key fits 32 bits. With 1 ms ticks a page spans 12 days, so the pages of
 * many years are few enough to stay in the processor's cache.
 */
const PAGE_TICKS = 2 ** 30;
const FIRST_SLOTS = 4;
const MAX_LOAD = 0.75;

interface Page {
  /** Pairs of key and value. A key is the tick's place in the page plus 1, so that 0 marks a free slot. */
  pairs: Uint32Array;
  size: number;
}

/** Maps a tick to a whole number below 2^32, which is 0 until it is set. */
export class TickCounts {
  readonly #pages = new Map<number, Page>();

  get(tick: number): number {
    const pairs = this.#pages.get(pageOf(tick))?.pairs;
    return pairs === undefined ? 0 : (pairs[find(pairs, keyOf(tick)) + 1] as number);
  }

  set(tick: number, value: number): void {
    const page = this.#pageFor(tick);
    const index = slotFor(page, keyOf(tick));
    page.pairs[index + 1] = value;
  }

  /** Returns the tick's value, and adds 1 to it unless it has reached the limit. It searches only once. */
  increment(tick: number, limit: number): number {
    const page = this.#pageFor(tick);
    const index = slotFor(page, keyOf(tick));
    const value = page.pairs[index + 1] as number;
    if (value < limit) page.pairs[index + 1] = value + 1;
    return value;
  }

  clear(): void {
    this.#pages.clear();
  }

  #pageFor(tick: number): Page {
    let page = this.#pages.get(pageOf(tick));
    if (page === undefined) {
      page = { pairs: new Uint32Array(2 * FIRST_SLOTS), size: 0 };
      this.#pages.set(pageOf(tick), page);
    }
    return page;
  }
}

/** A tick has 52 bits at most, so both of its parts are small integers, which `| 0` and `&` tell the compiler. */
function pageOf(tick: number): number {
  return (tick / PAGE_TICKS) | 0;
}

function keyOf(tick: number): number {
  return (tick & (PAGE_TICKS - 1)) + 1;
}

/** The index of the key, or of the free slot where it belongs. Hashing by the golden ratio spreads whole seconds. */
function find(pairs: Uint32Array, key: number): number {
  let index = (Math.imul(key, 0x9e3779b1) >>> (Math.clz32(pairs.length) + 1)) & ~1;
  while (pairs[index] !== key && pairs[index] !== 0) index = (index + 2) & (pairs.length - 1);
  return index;
}

/** The index of the key, which is added if it is new. That may replace `page.pairs`. */
function slotFor(page: Page, key: number): number {
  const index = find(page.pairs, key);
  if (page.pairs[index] === key) return index;
  page.pairs[index] = key;
  if (++page.size <= (page.pairs.length / 2) * MAX_LOAD) return index;
  page.pairs = doubled(page.pairs);
  return find(page.pairs, key);
}

function doubled(pairs: Uint32Array): Uint32Array {
  const larger = new Uint32Array(2 * pairs.length);
  for (let index = 0; index < pairs.length; index += 2) {
    const key = pairs[index] as number;
    if (key === 0) continue;
    const moved = find(larger, key);
    larger[moved] = key;
    larger[moved + 1] = pairs[index + 1] as number;
  }
  return larger;
}
