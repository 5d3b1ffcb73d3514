// Finds the rows that a Prisma call may create. It follows only relations, so a JSON value is never entered.
import { GraupelError } from "../../core/errors.ts";
import type { Model, Models } from "./schema.ts";

type Input = Record<string, unknown>;

/** A key that the caller left out: `row[key]` needs an ID. */
export interface MissingId {
  readonly row: Input;
  readonly key: string;
}

/** In the order of the arguments, each row before those nested in it. What is malformed is left for Prisma to refuse. */
export function findMissingIds(models: Models, modelName: string, operation: string, args: Input): MissingId[] {
  function* inCreate(model: Model, rows: unknown): Iterable<MissingId> {
    for (const row of inputsOf(rows)) {
      for (const key of model.keys) if (isOmitted(row[key])) yield { row, key };
      yield* inRelations(model, row);
    }
  }

  function* inUpsert(model: Model, upserts: unknown): Iterable<MissingId> {
    for (const { create, update } of inputsOf(upserts)) {
      yield* inCreate(model, create);
      yield* inRelations(model, update);
    }
  }

  function* inRelations(model: Model, data: unknown): Iterable<MissingId> {
    for (const [field, value] of inputsOf(data).flatMap(Object.entries)) {
      const related = models.get(model.types.get(field) ?? "");
      if (!related) continue;
      for (const writes of inputsOf(value)) {
        yield* inCreate(related, writes.create);
        for (const { data } of inputsOf(writes.createMany)) yield* inCreate(related, data);
        for (const { create } of inputsOf(writes.connectOrCreate)) yield* inCreate(related, create);
        yield* inUpsert(related, writes.upsert);
        for (const update of inputsOf(writes.update)) yield* inNestedUpdate(related, update);
      }
    }
  }

  /** It is `{ where, data }` or, on a relation to one row, also `{ data }` or the changed fields themselves. */
  function inNestedUpdate(model: Model, update: Input): Iterable<MissingId> {
    const names = Object.keys(update).filter((name) => !isOmitted(update[name]));
    const mayWrap = names.every((name) => name === "where" || name === "data");
    const wrapped = mayWrap ? [...inRelations(model, update.data)] : [];
    if (wrapped.length === 0) return inRelations(model, update);
    // Prisma decides by whether the whole value is a valid update, which only Prisma can tell.
    if (model.types.get("data") === "Json" && names.every((name) => model.types.has(name))) {
      throw new GraupelError(
        "INVALID_ARGUMENT",
        `In a nested update of ${model.name}, "data" may be its JSON field or a write that creates rows. Write { where: {}, data: { data: value } } for the field, or { where: {}, data: changes } for the write.`,
      );
    }
    return wrapped;
  }

  const model = models.get(modelName);
  if (!model) return [];
  switch (operation) {
    case "create":
    case "createMany":
    case "createManyAndReturn":
      return [...inCreate(model, args.data)];
    case "upsert":
      return [...inUpsert(model, args)];
    case "update":
      return [...inRelations(model, args.data)];
    default:
      return [];
  }
}

/** Prisma takes one object or a list of them in most places. */
function inputsOf(value: unknown): Input[] {
  return [value].flat().filter(isInput);
}

function isInput(value: unknown): value is Input {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isOmitted(value);
}

/** `undefined`, or `Prisma.skip`. Only the user's generated client exports that, so it is known by its one private method. */
function isOmitted(value: unknown): boolean {
  return value === undefined || typeof (value as Input | null)?.ifUndefined === "function";
}
