import { messageOf } from "./show.ts";

const RETRYABLE_CODES = [
  "CLOCK_ROLLBACK",
  "CLOCK_SKEW",
  "GRANT_EXPIRED",
  "NODES_EXHAUSTED",
  "OVERLOADED",
  "SEQUENCE_EXHAUSTED",
  "SERVER_UNAVAILABLE",
  "STORE_UNAVAILABLE",
] as const;

/** What went wrong, for programs. Codes are stable; docs/errors.md gives the cause of each. */
export type ErrorCode =
  | (typeof RETRYABLE_CODES)[number]
  | "ABORTED"
  | "BACKFILL_NAME_USED"
  | "BACKFILL_UNAVAILABLE"
  | "CLOSED"
  | "COUNTER_EXHAUSTED"
  | "DRIVER_MISSING"
  | "INTERNAL"
  | "INVALID_ARGUMENT"
  | "INVALID_FILE"
  | "INVALID_ID"
  | "INVALID_KEY"
  | "INVALID_LAYOUT"
  | "INVALID_NODE"
  | "INVALID_STAMP"
  | "INVALID_TOKEN"
  | "INVALID_URL"
  | "LAYOUT_MISMATCH"
  | "LIMIT_EXCEEDED"
  | "LISTEN_FAILED"
  | "NO_SECURE_RANDOM"
  | "NOT_FOUND"
  | "NOT_INITIALIZED"
  | "SETTINGS_MISMATCH"
  | "STORE_DAMAGED"
  | "STORE_DENIED"
  | "STORE_FORGOT"
  | "STORE_FULL"
  | "STORE_NOT_DURABLE"
  | "STORE_TOO_NEW"
  | "TIME_OUT_OF_RANGE"
  | "UNAUTHORIZED"
  | "UNKNOWN_KEY";

/** A `GraupelError` as `JSON.stringify` writes it. */
export interface ErrorJson {
  readonly name: string;
  readonly code: ErrorCode;
  readonly message: string;
  readonly retryable: boolean;
  readonly retryAfterMs?: number | undefined;
}

/** Every failure in graupel. `code` is for programs; `message` gives people the facts and the remedy. */
export class GraupelError extends Error {
  override readonly name = "GraupelError";
  declare readonly code: ErrorCode;
  /** Whether the same call can succeed later with nothing changed by the caller. */
  declare readonly retryable: boolean;
  /** How long until a retry can succeed, where that is known. */
  declare readonly retryAfterMs: number | undefined;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown; retryAfterMs?: number | undefined }) {
    super(message, options);
    this.code = code;
    this.retryable = (RETRYABLE_CODES as readonly string[]).includes(code);
    this.retryAfterMs = options?.retryAfterMs;
  }

  /** Leaves out `cause`, which is a driver's own object and may hold anything. */
  toJSON(): ErrorJson {
    return { ...this, message: this.message };
  }

  /** By name, so that `instanceof` holds when a program loads the package both by `import` and by `require`. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return (value as Error | null | undefined)?.name === "GraupelError";
  }
}

/** For what a function of the caller's threw, or a fault of ours. */
export function asGraupelError(thrown: unknown): GraupelError {
  return thrown instanceof GraupelError ? thrown : new GraupelError("INTERNAL", messageOf(thrown), { cause: thrown });
}

/** How many failures each cause has had. */
export type CountsByCode = Readonly<Partial<Record<ErrorCode, number>>>;

export function addCounts(one: CountsByCode, other: CountsByCode): CountsByCode {
  const sum = { ...one };
  for (const code of Object.keys(other) as ErrorCode[]) sum[code] = (one[code] ?? 0) + (other[code] ?? 0);
  return sum;
}
