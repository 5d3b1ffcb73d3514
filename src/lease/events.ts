import type { ErrorJson } from "../core/errors.ts";
import type { BaseEvent } from "../core/events.ts";

export type LeaseEvent =
  | (BaseEvent<"claimed"> & { readonly node: number })
  | (BaseEvent<"renewal-failed"> & { readonly error: ErrorJson })
  | (BaseEvent<"lost"> & { readonly node: number })
  | (BaseEvent<"store-forgot"> & { readonly node: number; readonly grantDropped: boolean })
  | (BaseEvent<"record-unreadable"> & { readonly key: string; readonly error: ErrorJson })
  | (BaseEvent<"nodes-low"> & { readonly free: number; readonly total: number })
  | (BaseEvent<"close-failed"> & { readonly error: ErrorJson });
