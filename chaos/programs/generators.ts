// How each generator of the comparison is set up.

export interface Setup {
  /** A number that an operator gave to this process alone. Without it, all processes have the same settings. */
  readonly node: number | undefined;
  /** For those that use a store. */
  readonly store: string;
}

export type GeneratorName =
  "@sapphire/snowflake" | "flake-idgen" | "nodejs-snowflake" | "snowyflake" | "graupel, static" | "graupel, file store";

const EPOCH_MS = Date.parse("2020-01-01");

export const GENERATORS: Record<GeneratorName, (setup: Setup) => Promise<() => bigint>> = {
  async "@sapphire/snowflake"({ node }) {
    const { Snowflake } = await import("@sapphire/snowflake");
    const snowflake = new Snowflake(EPOCH_MS);
    if (node !== undefined) snowflake.workerId = node;
    return () => snowflake.generate();
  },
  async "flake-idgen"({ node }) {
    // It has no types.
    const FlakeId: new (options: { id: number | undefined }) => { next(): Buffer } = require("flake-idgen");
    const flake = new FlakeId({ id: node });
    return () => flake.next().readBigUInt64BE();
  },
  async "nodejs-snowflake"({ node }) {
    const { Snowflake } = await import("nodejs-snowflake");
    const snowflake = new Snowflake({ custom_epoch: EPOCH_MS, instance_id: node });
    return () => snowflake.getUniqueID() as bigint;
  },
  async snowyflake({ node = 1 }) {
    const { Snowyflake, Epoch } = await import("snowyflake");
    const snowyflake = new Snowyflake({ workerId: BigInt(node), epoch: Epoch.Twitter });
    return () => snowyflake.nextId();
  },
  async "graupel, static"({ node = 1 }) {
    const ids = (await import("graupel")).createStaticGenerator({ node });
    return () => ids.next();
  },
  async "graupel, file store"({ node, store }) {
    const ids = await (await import("graupel")).openGenerator({ store, node, create: true });
    return () => ids.next();
  },
};
