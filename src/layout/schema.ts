import type { Fault } from "./fault.ts";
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

export function idSchema(read: (value: unknown) => bigint | Fault): IdSchema<bigint> {
  return {
    version: 1,
    vendor: "graupel",
    validate(value) {
      const id = read(value);
      return typeof id === "bigint" ? { value: id } : { issues: [{ message: id.message }] };
    },
  };
}
