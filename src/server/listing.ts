// Writes a batch as text, a piece at a time, so that a caller that does not read is owed a reply that takes little memory.

/** IDs that are made only as they are written. All are as long as the first. */
export interface LazyIds {
  readonly length: number;
  readonly 0: string;
  make(): string;
}

/** At least one ID. */
export type Batch = string[] | bigint[] | LazyIds;

/** The text around a batch's IDs. All of it must be ASCII, as the IDs are. */
export interface Framing {
  readonly start: string;
  /** Ahead of each ID, given its length. */
  readonly before: (length: number) => string;
  /** Behind each ID. */
  readonly after: string;
  /** In place of the last `after`. */
  readonly end: string;
}

/** Some of the IDs with their framing: as text, or as the means to make it. */
type Part = string | { readonly length: number; render(): string };

const PIECE_BYTES = 32_768;
/** How many IDs a part has, unless they are consecutive integers. */
const PART_IDS = 256;
/** Fewer consecutive integers than this are not worth a part of their own. */
const MIN_RUN = 8;
const ZERO = 48;

export class Listing {
  /** In bytes, of all the pieces together. */
  readonly length: number;
  /** How much text it holds for the pieces to come. */
  heldBytes = 0;
  readonly #framing: Framing;
  readonly #parts: Part[];
  #taken = 0;

  /**
   * It empties an array that it is given. The promises of a call that waited keep the array from the collector long
   * after the call, and its IDs would then cost a hundred MiB and a tenth of the server's rate.
   */
  constructor(ids: Batch, framing: Framing) {
    const { start, after, end } = framing;
    this.#framing = framing;
    this.#parts = "make" in ids ? lazyParts(ids, framing) : partsOf(ids, framing);
    if (Array.isArray(ids)) ids.length = 0;
    this.length = this.#parts.reduce((sum, part) => sum + part.length, start.length - after.length + end.length);
    for (const part of this.#parts) if (typeof part === "string") this.heldBytes += part.length;
  }

  get done(): boolean {
    return this.#taken === this.#parts.length;
  }

  /** The next piece. */
  next(): string {
    const { start, after, end } = this.#framing;
    let text = this.#taken === 0 ? start : "";
    while (!this.done && text.length < PIECE_BYTES) {
      const part = this.#parts[this.#taken] as Part;
      this.#parts[this.#taken++] = "";
      if (typeof part === "string") this.heldBytes -= part.length;
      const items = typeof part === "string" ? part : part.render();
      text += this.done ? items.slice(0, -after.length) + end : items;
    }
    return text;
  }

  /** All the pieces that are left. */
  whole(): string {
    let text = "";
    while (!this.done) text += this.next();
    return text;
  }
}

/** The whole text if it is short. */
export function list(ids: Batch, framing: Framing): string | Listing {
  const listing = new Listing(ids, framing);
  return listing.length < PIECE_BYTES ? listing.next() : listing;
}

function lazyParts(ids: LazyIds, { before, after }: Framing): Part[] {
  const ahead = before(ids[0].length);
  const first = ahead + ids[0] + after;
  const parts: Part[] = [first];
  for (let left = ids.length - 1; left > 0; left -= PART_IDS) {
    const count = Math.min(left, PART_IDS);
    const render = () => {
      let text = "";
      for (let n = 0; n < count; n++) text += ahead + ids.make() + after;
      return text;
    };
    parts.push({ length: count * first.length, render });
  }
  return parts;
}

/** Converting each `bigint` would take most of a large request's time, so of consecutive ones only the first is. */
function partsOf(ids: readonly string[] | readonly bigint[], { before, after }: Framing): Part[] {
  const parts: Part[] = [];
  const items: string[] = [];
  const gather = () => items.length > 0 && parts.push(items.splice(0).join(""));
  for (let index = 0; index < ids.length; ) {
    const id = `${ids[index]}`;
    const item = before(id.length) + id + after;
    const tail = typeof ids[index] === "bigint" && id.length >= 3 ? Number(id.slice(-3)) : undefined;
    const run = tail === undefined ? 1 : runAt(ids as readonly bigint[], index, 1000 - tail);
    if (run >= MIN_RUN) {
      gather();
      parts.push(countingPart(item, item.length - after.length - 3, tail as number, run));
      index += run;
    } else {
      if (items.push(item) === PART_IDS) gather();
      index++;
    }
  }
  gather();
  return parts;
}

/** How many integers, up to `most`, are consecutive from `index` on. */
function runAt(ids: readonly bigint[], index: number, most: number): number {
  const end = Math.min(ids.length, index + most);
  let next = index + 1;
  while (next < end && BigInt.asIntN(64, (ids[next] as bigint) - (ids[next - 1] as bigint)) === 1n) next++;
  return next - index;
}

let scratch = Buffer.alloc(0);

/** `count` copies of an item, in which the three digits at `place` count up from `first`. */
function countingPart(item: string, place: number, first: number, count: number): Part {
  const length = count * item.length;
  const render = () => {
    if (scratch.length < length) scratch = Buffer.alloc(length);
    const bytes = scratch.fill(item, 0, length, "latin1");
    for (let tail = first, at = place; at < length; tail++, at += item.length) {
      bytes[at] = ZERO + ((tail / 100) | 0);
      bytes[at + 1] = ZERO + (((tail / 10) | 0) % 10);
      bytes[at + 2] = ZERO + (tail % 10);
    }
    return bytes.toString("latin1", 0, length);
  };
  return { length, render };
}
