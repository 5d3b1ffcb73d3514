import type { ErrorJson } from "../core/errors.ts";
import type { BaseEvent } from "../core/events.ts";
import type { TakeoverEvent } from "../namespace/takeover.ts";
import type { Unreadable } from "./node-record.ts";

export type LeaseEvent =
  | TakeoverEvent
  | (BaseEvent<"claimed"> & { readonly node: number })
  | (BaseEvent<"renewal-failed"> & { readonly error: ErrorJson })
  | (BaseEvent<"short-grants"> & { readonly node: number })
  | (BaseEvent<"ids-fell"> & { readonly byMs: number })
  | (BaseEvent<"clock-skew"> & { readonly skewMs: number })
  | (BaseEvent<"lost"> & { readonly node: number })
  | (BaseEvent<"store-forgot"> & { readonly node: number; readonly grantDropped: boolean })
  | (BaseEvent<"record-unreadable"> & { readonly key: string; readonly error: ErrorJson })
  | (BaseEvent<"nodes-low"> & { readonly free: number; readonly total: number })
  | (BaseEvent<"close-failed"> & { readonly error: ErrorJson });

/** Raises one alarm for all the records that are news, so that a store full of them floods no log. */
export function unreadableReporter(emit: (event: LeaseEvent) => void): (records: readonly Unreadable[]) => void {
  const reported = new Set<string>();
  return (records) => {
    const [first, ...others] = records.filter(({ key }) => !reported.has(key));
    if (first === undefined) return;
    for (const { key } of records) reported.add(key);
    const more = others.length > 0 ? ` ${others.length} more cannot be read either.` : "";
    const message = `A node whose record cannot be read counts as held. ${first.error.message}${more}`;
    emit({ type: "record-unreadable", level: "alarm", message, key: first.key, error: first.error.toJSON() });
  };
}
