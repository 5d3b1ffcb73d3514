// Where a command's input comes from: a file, a pipe or standard input.
import { createReadStream, fstatSync } from "node:fs";
import { type FileHandle, mkdtemp, open, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { addAbortSignal, type Readable } from "node:stream";
import { GraupelError } from "../../core/errors.ts";
import { messageOf, show } from "../../core/show.ts";
import type { Io } from "../io.ts";

export type Chunks = AsyncIterable<Buffer>;

/** The path that means standard input. */
export const STDIN = "-";

/** Input that can be read any number of times, with the same bytes each time or an error. */
export interface Snapshot {
  read(): Chunks;
  close(): Promise<void>;
}

export function readOnce(io: Io, path: string): Chunks {
  return readStream(io, path, () => (path === STDIN ? io.stdin : createReadStream(path)));
}

async function* readStream(io: Io, path: string, openStream: () => Readable): Chunks {
  try {
    yield* addAbortSignal(io.signal, openStream());
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

/** A pipe is copied to the temporary directory first. A file is held open, so that replacing it changes nothing. */
export async function openSnapshot(io: Io, path: string): Promise<Snapshot> {
  const refuse = (cause: unknown) => {
    throw unreadable(path, cause);
  };
  const isFile = path !== STDIN && (await stat(path).catch(refuse)).isFile();
  const file = await (isFile ? open(path).catch(refuse) : spool(readOnce(io, path)));
  const first = await file.stat();

  const checkUnchanged = () => {
    const { size, mtimeMs } = fstatSync(file.fd);
    if (size === first.size && mtimeMs === first.mtimeMs) return;
    throw new GraupelError("INVALID_FILE", `${show(path)} changed while it was read. Use a copy that stays as it is.`);
  };
  async function* read(): Chunks {
    for await (const chunk of readStream(io, path, () => file.createReadStream({ start: 0, autoClose: false }))) {
      checkUnchanged();
      yield chunk;
    }
    checkUnchanged();
  }
  return { read, close: () => file.close() };
}

async function spool(chunks: Chunks): Promise<FileHandle> {
  let file: FileHandle | undefined;
  try {
    const directory = await mkdtemp(join(tmpdir(), "graupel-"));
    file = await open(join(directory, "input"), "wx+", 0o600);
    // With no name left, the copy is gone however the process ends.
    await rm(directory, { recursive: true, force: true });
    for await (const chunk of chunks) await file.appendFile(chunk);
    return file;
  } catch (cause) {
    await file?.close();
    if (cause instanceof GraupelError) throw cause;
    const message = `Piped input is read twice, and could not be copied to ${tmpdir()}: ${messageOf(cause)}. Set TMPDIR, or name a file.`;
    throw new GraupelError("INVALID_FILE", message, { cause });
  }
}

function unreadable(path: string, cause: unknown): GraupelError {
  const subject = path === STDIN ? "Standard input" : show(path);
  return new GraupelError("INVALID_FILE", `${subject} could not be read: ${messageOf(cause)}.`, { cause });
}

/** The first pieces, until their sizes add up to `enough`, and then all of the pieces from the start. */
export async function peek<Piece>(
  pieces: AsyncIterable<Piece>,
  enough: number,
  sizeOf: (piece: Piece) => number,
): Promise<[head: Piece[], all: AsyncIterable<Piece>]> {
  const iterator = pieces[Symbol.asyncIterator]();
  const head: Piece[] = [];
  for (let size = 0; size < enough; ) {
    const { done, value } = await iterator.next();
    if (done) break;
    head.push(value);
    size += sizeOf(value);
  }
  async function* all(): AsyncIterable<Piece> {
    try {
      yield* head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return [head, all()];
}
