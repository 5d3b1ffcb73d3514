import type { ErrorJson } from "../core/errors.ts";
import type { BaseEvent } from "../core/events.ts";
import type { TakeoverEvent } from "../namespace/takeover.ts";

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
