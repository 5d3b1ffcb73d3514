// graupel/prisma: a client extension. It imports nothing from Prisma, and types the little that it uses.
import { checkOptions, invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import type { IdGenerator } from "../../snowflake/api.ts";
import { readModels } from "./schema.ts";
import { findMissingIds } from "./writes.ts";

/** What `fillIds` takes. */
export interface FillIdsOptions {
  /** Models, named as in the schema, whose keys are left alone whatever their default. */
  readonly except?: readonly string[] | undefined;
}

/** What `$extends` takes. It adds nothing to the client's types. */
export type PrismaExtension = (client: unknown) => {
  $extends: { extArgs: Record<"result" | "model" | "query" | "client", Record<never, never>> };
};

interface Client {
  /** Private. Prisma has no public way to read its schema at run time. */
  readonly _engineConfig?: { readonly inlineSchema?: unknown };
  $extends(extension: object): ReturnType<PrismaExtension>;
}

interface Operation {
  readonly model: string;
  readonly operation: string;
  /** A deep copy, which is the extension's to change. */
  readonly args: Record<string, unknown>;
  query(args: unknown): Promise<unknown>;
}

/**
 * An extension that gives an ID to each new row, nested or not, whose key is a `BigInt` with `@default(dbgenerated())`
 * and was left out: `new PrismaClient({ adapter }).$extends(fillIds(ids))`. A write waits for its IDs, and rejects with
 * the generator's error if it gets none.
 * @throws `INVALID_ARGUMENT`, also from `$extends`: if no model has such a key, or a `BigInt` key defaults to a constant.
 */
export function fillIds(ids: Pick<IdGenerator, "nextManyAsync">, options: FillIdsOptions = {}): PrismaExtension {
  if (typeof ids?.nextManyAsync !== "function") {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      "fillIds takes a generator: that of getGenerator, or of openGenerator once awaited.",
    );
  }
  const { except = [] } = checkOptions("fillIds", options, ["except"]);
  if (!Array.isArray(except)) throw invalid("except", except, "an array of model names");

  return (client) => {
    const models = readModels(schemaOf(client as Client), except);

    async function $allOperations({ model, operation, args, query }: Operation): Promise<unknown> {
      const missing = findMissingIds(models, model, operation, args);
      if (missing.length > 0) {
        const minted = await ids.nextManyAsync(missing.length);
        for (const [index, { row, key }] of missing.entries()) row[key] = minted[index];
      }
      return query(args);
    }

    return (client as Client).$extends({ name: "graupel", query: { $allModels: { $allOperations } } });
  };
}

function schemaOf(client: Client): string {
  const schema = client?._engineConfig?.inlineSchema;
  if (typeof schema === "string") return schema;
  throw new GraupelError(
    "INVALID_ARGUMENT",
    "fillIds cannot read this client's schema. Install a version of @prisma/client in graupel's peer range.",
  );
}
