import type { Readable, Writable } from "node:stream";
import { GraupelError } from "../core/errors.ts";
import { messageOf } from "../core/show.ts";
import { aborted } from "../core/wait.ts";

/** A command's world. Results go to `stdout`, one a line; all else goes to `stderr`. */
export interface Io {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable & { readonly isTTY?: boolean };
  /** Aborted by a signal, with the exit status as its reason. */
  readonly signal: AbortSignal;
  /** Asks that the process end with the command, since the user's code may hold connections open. */
  exitWhenDone?(): void;
  /** Rewords what people are told, and no result. */
  advise?(message: string): string;
}

/** Thrown when the reader of stdout has gone, as `head` does. It ends a command quietly. */
export class ReaderGone extends Error {}

/** Writes to stdout and waits until that is done, which keeps memory flat and lets a signal be heard. */
export function print({ stdout, signal }: Io, text: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw aborted(signal);
    const onAbort = () => reject(aborted(signal));
    signal.addEventListener("abort", onAbort);
    stdout.write(text, (cause?: NodeJS.ErrnoException | null) => {
      signal.removeEventListener("abort", onAbort);
      if (!cause) setImmediate(resolve);
      else if (cause.code === "EPIPE" || cause.code === "ECONNRESET") reject(new ReaderGone());
      else reject(new GraupelError("INVALID_FILE", `The output could not be written: ${messageOf(cause)}`, { cause }));
    });
  });
}

/** Tells the person at the terminal something that is not a result. */
export function tell({ stderr, advise }: Io, message: string): void {
  stderr.write(`${stderr.isTTY ? "\r\x1b[K" : ""}graupel: ${advise?.(message) ?? message}\n`);
}

export function hidePasswords(text: string): string {
  return text.replace(/:\/\/\S*@/g, "://…@").replace(/(password=)\S+/gi, "$1…");
}
