// How a worker meets events and refusals.
import { setTimeout as sleep } from "node:timers/promises";
import { GraupelError } from "graupel";
import { appendToJournal } from "./io.ts";

export function onEvent({ type, message }: { type: string; message: string }): void {
  appendToJournal(type);
  if (type !== "store-forgot") return;
  console.error(`False alarm: ${message}`);
  process.exit(1);
}

/** Gives `undefined` for a retryable refusal, after a moment. */
export async function attempt<T>(call: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await call();
  } catch (error) {
    if (!(error instanceof GraupelError && error.retryable)) throw error;
    appendToJournal(error.code);
    await sleep(10);
    return undefined;
  }
}

export async function retry<T>(call: () => Promise<T>): Promise<T> {
  for (;;) {
    const result = await attempt(call);
    if (result !== undefined) return result;
  }
}
