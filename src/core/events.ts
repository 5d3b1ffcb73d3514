/** What every event has. Events are plain data, so they can be logged as they are. */
export interface BaseEvent<Type extends string> {
  readonly type: Type;
  /** `info` needs nobody, `warn` needs a look if it repeats, and `alarm` needs a person now. */
  readonly level: "info" | "warn" | "alarm";
  readonly message: string;
}

/** The listener of a caller who gave none: what needs a person goes to stderr. */
export function logAlarm({ type, level, message }: BaseEvent<string>): void {
  // This warning is of no use once its failover has come.
  if (level === "alarm" || type === "halts-on-failover") console.error(`graupel: ${message} [${type}]`);
}

/** Wraps a caller's listener so that its own failure cannot stop a renewal halfway, or fail a call that succeeded. */
export function guardListener<Event extends BaseEvent<string>>(
  listener: (event: Event) => unknown = logAlarm,
): (event: Event) => void {
  return (event) => {
    try {
      const result = listener(event);
      if (result instanceof Promise) result.catch(() => {});
    } catch {
      // The listener is the only place to report to.
    }
  };
}
