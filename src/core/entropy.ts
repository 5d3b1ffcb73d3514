// The one source of random bits for every format: a secure generator, behind one buffer.
import { sharedAcrossCopies } from "./copies.ts";
import { type Fill, secureRandom } from "./secure-random.ts";
import { afterSnapshot } from "./snapshot.ts";

interface Buffered {
  readonly words: Int32Array<ArrayBuffer>;
  /** How many words, from the start, nobody has been given. */
  left: number;
  drops: number;
  /** What fills `words`, until a drop. */
  fill?: Fill | undefined;
}

// A call to the platform costs microseconds whatever its size, so one call serves thousands of IDs.
const BUFFER_WORDS = 8192;
/** So that clones which drop nothing still part ways, after 2 MiB at most. */
const FILLS_PER_PAD = 64;

let buffered: Buffered | undefined;
let fills = 0;

function buffer(): Buffered {
  buffered ??= sharedAcrossCopies("entropy", { words: new Int32Array(BUFFER_WORDS), left: 0, drops: 0 });
  return buffered;
}

/** The whole buffer, filled afresh, for the caller to use up and write over before it draws again. */
export function randomBlock(): Int32Array<ArrayBuffer> {
  const source = buffer();
  if (!source.fill) afterSnapshot(dropRandomBuffer);
  if (!source.fill || ++fills % FILLS_PER_PAD === 0) source.fill = secureRandom(BUFFER_WORDS);
  source.left = 0;
  source.fill(source.words);
  return source.words;
}

function refill(): Buffered {
  buffer().left = randomBlock().length;
  return buffer();
}

/** 32 secure random bits that no other caller receives, as a signed integer. */
export function randomWord(): number {
  const source = buffered?.left ? buffered : refill();
  return source.words[--source.left] as number;
}

/** Up to 8,192 words that no other caller receives, for the caller to use up before anyone draws again. */
export function randomWords(count: number): Int32Array {
  const source = buffer().left >= count ? buffer() : refill();
  source.left -= count;
  return source.words.subarray(source.left, source.left + count);
}

/** Changes with each `dropRandomBuffer()`. Whoever keeps random bits between calls must then draw them anew. */
export function dropCount(): number {
  return buffer().drops;
}

/**
 * Forgets every random bit drawn ahead of use, for all formats and every copy of the package in this thread.
 * Call it after a VM snapshot is restored: otherwise its clones make the same IDs. Node's own start-up snapshots need
 * no call. Order is kept.
 */
export function dropRandomBuffer(): void {
  const dropped = buffer();
  dropped.words.fill(0);
  dropped.left = 0;
  dropped.fill = undefined;
  dropped.drops++;
}
