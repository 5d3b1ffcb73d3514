// Splitting input into lines, for every command that reads any.

export interface Line {
  /** From 1. */
  readonly line: number;
  /** Without the line end. */
  readonly raw: string;
  /** LF, CRLF or CR. */
  readonly end: string;
}

/** A CR that ends a chunk may be half of a CRLF, so it waits for the next. */
const LINE_END = /(\r?\n|\r(?=[^\n]))/;

/**
 * The whole lines of each chunk, so that a pipe is answered as it arrives and memory stays flat.
 * @throws what `tooLong` returns, after the lines before that one.
 */
export async function* splitLines(
  chunks: AsyncIterable<string>,
  maxLength: number,
  tooLong: (line: number) => Error,
): AsyncGenerator<Line[]> {
  let [count, rest] = [0, ""];
  function* take(chunk: string): Generator<Line[]> {
    const pieces = (rest + chunk).split(LINE_END);
    const lines: Line[] = [];
    let at = 0;
    for (; at < pieces.length - 1 && (pieces[at] as string).length <= maxLength; at += 2) {
      lines.push({ line: ++count, raw: pieces[at] as string, end: pieces[at + 1] as string });
    }
    if (lines.length > 0) yield lines;
    rest = pieces[at] as string;
    if (rest.replace(/\r$/, "").length > maxLength) throw tooLong(count + 1);
  }
  for await (const chunk of chunks) yield* take(chunk);
  if (rest !== "") yield* take("\n");
}
