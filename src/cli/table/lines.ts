// Splitting input into lines, for every command that reads any.
import split from "split2";

export interface Line {
  /** From 1. */
  readonly line: number;
  /** Without the line end. */
  readonly raw: string;
  /** LF, CRLF or CR. */
  end: string;
}

/**
 * In text that has a CR, each line end is a piece of its own. A CR that ends a chunk may be half of a CRLF, so it waits.
 * Splitting at a string takes a third of the time that the pattern does.
 */
const LINE_ENDS = {
  [Symbol.split]: (text: string) => text.split(text.includes("\r") ? /(\n|\r\n|\r(?=[^\n]))/ : "\n"),
};

/**
 * The whole lines of each chunk, so that a pipe is answered as it arrives and memory stays flat.
 * @throws what `tooLong` returns, after the lines before that one.
 */
export async function* splitLines(
  chunks: AsyncIterable<string>,
  maxLength: number,
  tooLong: (line: number) => Error,
): AsyncGenerator<Line[]> {
  const lines: Line[] = [];
  let count = 0;
  const collect = (piece: string) => {
    if (piece.length > maxLength) throw tooLong(count + 1);
    if (piece[0] === "\r" || piece === "\n") (lines.at(-1) as Line).end = piece;
    else lines.push({ line: ++count, raw: piece, end: "\n" });
  };
  const splitter = split(LINE_ENDS, collect, { maxLength: maxLength + "\r".length, decodeStrings: false });
  // A failed write is reported to its own callback.
  splitter.on("error", () => {});

  async function* feed(chunk: string): AsyncGenerator<Line[]> {
    const failure = await new Promise((resolve) => splitter.write(chunk, resolve));
    if (lines.length > 0) yield lines.splice(0);
    if (failure) throw tooLong(count + 1);
  }
  let last = "\n";
  for await (const chunk of chunks) {
    yield* feed(chunk);
    last = chunk || last;
  }
  if (!last.endsWith("\n")) yield* feed("\n");
}
