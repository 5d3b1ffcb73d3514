import { GraupelError } from "../../core/errors.ts";
import { type Io, tell } from "../io.ts";
import { encodingHint } from "./encoding.ts";
import type { Row } from "./rows.ts";

/** Reads rows one by one. A bad one is reported with its line and counted, and the rest go on. */
export class RowReader<Value> {
  faults = 0;
  readonly #io: Io;
  readonly #unit: string;
  readonly #read: (row: Row) => Value;

  constructor(io: Io, unit: "Line" | "Argument", read: (row: Row) => Value) {
    this.#io = io;
    this.#unit = unit;
    this.#read = read;
  }

  /** The values of the good rows. It stops early once there are `maxFaults` in all. */
  read(rows: readonly Row[], maxFaults: number = Number.POSITIVE_INFINITY): Value[] {
    const values: Value[] = [];
    for (const row of rows) {
      try {
        values.push(this.#read(row));
      } catch (error) {
        if (!(error instanceof GraupelError)) throw error;
        tell(this.#io, `${this.#unit} ${row.line}: ${error.message}${encodingHint(error.message)} [${error.code}]`);
        if (++this.faults >= maxFaults) break;
      }
    }
    return values;
  }
}
