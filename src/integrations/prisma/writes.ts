// Finds the rows that a Prisma call may create. It follows only relations, so a JSON value is never entered.
import { GraupelError } from "../../core/errors.ts";
import type { Model, Models } from "./schema.ts";

type Input = Record<string, unknown>;

/** A key that the caller left out: `row[key]` needs an ID. */
export interface MissingId {
  readonly row: Input;
  readonly key: string;
}

const CREATES = ["create", "createMany", "createManyAndReturn"];

/** In the order of the arguments, each row before those nested in it. What is malformed is left for Prisma to refuse. */
export function findMissingIds(models: Models, modelName: string, operation: string, args: Input): MissingId[] {
  const missing: MissingId[] = [];

  function inCreate(model: Model, rows: unknown): void {
    for (const row of inputsOf(rows)) {
      for (const key of model.keys) if (isOmitted(row[key])) missing.push({ row, key });
      inRelations(model, row);
    }
  }

  function inUpsert(model: Model, upserts: unknown): void {
    for (const { create, update } of inputsOf(upserts)) {
      inCreate(model, create);
      inRelations(model, update);
    }
  }

  function inRelations(model: Model, data: unknown): void {
    for (const row of inputsOf(data)) {
      for (const field of Object.keys(row)) {
        const related = typeof row[field] === "object" && models.get(model.types.get(field) ?? "");
        if (related) for (const writes of inputsOf(row[field])) inNestedWrites(related, writes);
      }
    }
  }

  function inNestedWrites(model: Model, writes: Input): void {
    inCreate(model, writes.create);
    for (const { data } of inputsOf(writes.createMany)) inCreate(model, data);
    for (const { create } of inputsOf(writes.connectOrCreate)) inCreate(model, create);
    inUpsert(model, writes.upsert);
    for (const update of inputsOf(writes.update)) inNestedUpdate(model, update);
  }

  /** It is `{ where, data }` or, on a relation to one row, also `{ data }` or the changed fields themselves. */
  function inNestedUpdate(model: Model, update: Input): void {
    const names = Object.keys(update).filter((name) => !isOmitted(update[name]));
    const before = missing.length;
    if (names.every((name) => name === "where" || name === "data")) inRelations(model, update.data);
    if (missing.length === before) {
      inRelations(model, update);
      return;
    }
    // Prisma decides by whether the whole value is a valid update, which only Prisma can tell.
    if (model.types.get("data") === "Json" && names.every((name) => model.types.has(name))) {
      throw new GraupelError(
        "INVALID_ARGUMENT",
        `In a nested update of ${model.name}, "data" may be its JSON field or a write that creates rows. Write { where: {}, data: { data: value } } for the field, or { where: {}, data: changes } for the write.`,
      );
    }
  }

  const model = models.get(modelName);
  if (!model) return [];
  if (CREATES.includes(operation)) inCreate(model, args.data);
  else if (operation === "upsert") inUpsert(model, args);
  else if (operation === "update") inRelations(model, args.data);
  return missing;
}

/** Prisma takes one object or a list of them in most places. */
function inputsOf(value: unknown): Input[] {
  if (Array.isArray(value)) return value.filter(isInput);
  return isInput(value) ? [value] : [];
}

function isInput(value: unknown): value is Input {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isOmitted(value);
}

/** `undefined`, or `Prisma.skip`. Only the user's generated client exports that, so it is known by its one private method. */
function isOmitted(value: unknown): boolean {
  return value === undefined || typeof (value as Input | null)?.ifUndefined === "function";
}
