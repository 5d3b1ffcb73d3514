import { type ErrorCode, GraupelError } from "../core/errors.ts";

/** Why a value is refused. A validator only reports that, and an `Error` with its stack costs ten times the check. */
export class Fault {
  readonly code: ErrorCode;
  readonly message: string;

  constructor(code: ErrorCode, message: string) {
    this.code = code;
    this.message = message;
  }

  toError(): GraupelError {
    return new GraupelError(this.code, this.message);
  }
}

export function orThrow(id: bigint | Fault): bigint {
  if (typeof id === "bigint") return id;
  throw id.toError();
}
