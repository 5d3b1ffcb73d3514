// Checks on what callers pass in. Each returns the value or refuses it; none coerces.
import { type ErrorCode, GraupelError } from "./errors.ts";
import { show } from "./show.ts";

/** The error for a value that is not what `expected` describes. */
export function invalid(
  name: string,
  value: unknown,
  expected: string,
  code: ErrorCode = "INVALID_ARGUMENT",
): GraupelError {
  return new GraupelError(code, `${name} must be ${expected}, not ${show(value)}.`);
}

export function checkInteger(name: string, value: unknown, min: number, max: number, code?: ErrorCode): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value + 0;
  throw invalid(name, value, `a whole number from ${min} to ${max}`, code);
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw invalid(name, value, "true or false");
}

export function checkFunction<T>(name: string, value: T): T {
  if (value === undefined || typeof value === "function") return value;
  throw invalid(name, value, "a function");
}

export function checkSignal(signal: AbortSignal | undefined): AbortSignal | undefined {
  if (signal === undefined || typeof signal?.addEventListener === "function") return signal;
  throw invalid("signal", signal, "an AbortSignal");
}

/** Refuses anything but an object with known keys, so that a misspelt option is never ignored. */
export function checkOptions<T>(name: string, options: T, known: readonly string[], code?: ErrorCode): T {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    // Text in this place is often a URL with a password in it, so only its type is shown.
    const type = options === null ? "null" : Array.isArray(options) ? "array" : typeof options;
    throw new GraupelError(code ?? "INVALID_ARGUMENT", `${name} takes an object { ${known.join(", ")} }; got ${type}.`);
  }
  // Not `Object.keys`, whose array would be made for each call that takes a signal.
  for (const key in options) {
    if (known.includes(key) || !Object.hasOwn(options, key)) continue;
    throw new GraupelError(code ?? "INVALID_ARGUMENT", `${name} has no ${show(key)}. It takes: ${known.join(", ")}.`);
  }
  return options;
}

/** A namespace, or the name of a sequence or a backfill. Such a name is plain text in a key on every store. */
export function checkName(name: string, value: unknown): string {
  if (typeof value === "string" && /^(?!.*\.\.)[A-Za-z0-9][\w.-]{0,99}$/.test(value)) return value;
  throw invalid(name, value, `1 to 100 of A-Z, a-z, 0-9, "_", "-" and single ".", starting with a letter or a digit`);
}
