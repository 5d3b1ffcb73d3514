// Splitting input into lines, for every command that reads any.
import split from "split2";

export interface Line {
  /** From 1. */
  readonly line: number;
  /** Without the line end. */
  readonly raw: string;
  /** LF, CRLF or CR. */
  readonly end: string;
}

/** A CR at the end of a chunk may be half of a CRLF, so it waits for the next character. */
const LINE_END = /(\n|\r\n|\r(?=[^\n]))/;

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
  let line = 0;
  let raw: string | undefined;
  // The pattern captures, so the pieces are a line and its end by turns.
  const collect = (piece: string) => {
    if (raw === undefined) {
      if (piece.length > maxLength) throw tooLong(line + 1);
      raw = piece;
    } else {
      lines.push({ line: ++line, raw, end: piece });
      raw = undefined;
    }
  };
  const splitter = split(LINE_END, collect, { maxLength: maxLength + "\r".length, decodeStrings: false });
  // A failed write is reported to its own callback.
  splitter.on("error", () => {});

  for await (const chunk of terminated(chunks)) {
    const failure = await new Promise((resolve) => splitter.write(chunk, resolve));
    if (lines.length > 0) yield lines.splice(0);
    if (failure) throw tooLong(line + 1);
  }
}

async function* terminated(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let last = "\n";
  for await (const chunk of chunks) {
    last = chunk || last;
    yield chunk;
  }
  if (!last.endsWith("\n")) yield "\n";
}
