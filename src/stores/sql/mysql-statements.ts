// What statements to MySQL need, through either kind of driver.
import { hasCode } from "../network/errors.ts";

/** Overrides a session's sql_select_limit. */
export const NO_ROW_LIMIT: string = `LIMIT ${Number.MAX_SAFE_INTEGER}`;

// Flags in the server's status.
const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;

/**
 * An expression that is `value` if the condition holds, and otherwise overflows. That fails its statement under any
 * sql_mode, and in whatever order the server works out its parts.
 */
export function onlyIf(condition: string, value: string): string {
  return `IF(EXP(1000 * ((${condition}) IS NOT TRUE)), ${value}, NULL)`;
}

/** Whether the error is that of `onlyIf`. */
export const isRefused: (error: unknown) => boolean = hasCode("ER_DATA_OUT_OF_RANGE");

/** A thread that waits for a row never notices that its client has gone. Without this, each retry would leave one more. */
export function lockWaitSetting({ timeoutMs }: { readonly timeoutMs: number }): string {
  return `innodb_lock_wait_timeout = ${Math.ceil(timeoutMs / 1000)}`;
}

export function isAutocommitting(serverStatus: number): boolean {
  return (serverStatus & (IN_TRANSACTION | AUTOCOMMIT)) === AUTOCOMMIT;
}
