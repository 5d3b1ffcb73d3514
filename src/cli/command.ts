import type { Option } from "commander";
import type { Io } from "./io.ts";

/** The exit status, or nothing for 0. */
export type Exit = Promise<number> | Promise<void>;

/** One subcommand. Each file in commands/ exports one, as `command`. */
export interface Command<Flags = never> {
  /** One line, for the list of commands. */
  readonly summary: string;
  /** What its own `--help` says under the summary, if there is more to say. */
  readonly details?: string;
  /** Its arguments in commander's notation, such as `[id...]`, and what they are. */
  readonly operands?: readonly [notation: string, description: string];
  readonly flags: readonly Option[];
  /** The flags that may be given more than once, by name. Any other is refused when it is repeated. */
  readonly repeatable?: readonly string[];
  /** Whole command lines. */
  readonly examples: readonly string[];
  /** Called only when help may be shown, to fill in the descriptions of flags that need code which a run does not. */
  loadHelp?(): Promise<void>;
  /** A `GraupelError` is printed, and exits with 2 for misuse or else 1. */
  run(flags: Flags, io: Io, operands: string[]): Exit;
}
