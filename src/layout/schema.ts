import { messageOf } from "../core/show.ts";
import type { IdInput } from "./parse.ts";

type Outcome<Id> =
  { readonly value: Id; readonly issues?: undefined } | { readonly issues: readonly { readonly message: string }[] };

/** The part of version 1 of Standard Schema (standardschema.dev) that a layout provides. */
export interface IdSchema<Id, Input = IdInput> {
  readonly version: 1;
  readonly vendor: "graupel";
  readonly validate: (value: unknown) => Outcome<Id>;
  /** For type inference only: absent at run time. */
  readonly types?: { readonly input: Input; readonly output: Id } | undefined;
}

export function idSchema(parse: (id: unknown) => bigint): IdSchema<bigint> {
  return {
    version: 1,
    vendor: "graupel",
    validate(value) {
      try {
        return { value: parse(value) };
      } catch (error) {
        return { issues: [{ message: messageOf(error) }] };
      }
    },
  };
}
