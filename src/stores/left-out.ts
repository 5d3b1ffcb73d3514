import { GraupelError } from "../core/errors.ts";

/**
 * An application's bundler may define this as the one network store to keep, or as "none". It drops the others only
 * where it can see the condition beside the import, so each place spells its condition out.
 */
declare const GRAUPEL_ONLY_STORE: string | undefined;

/** For a store that the bundler was told to drop. */
export function leftOut(product: string): GraupelError {
  return new GraupelError(
    "DRIVER_MISSING",
    `The ${product} store is not in this bundle, which was built with GRAUPEL_ONLY_STORE defined as ${JSON.stringify(GRAUPEL_ONLY_STORE)}. Build it again without that, or with the store that you use: "postgres", "mysql", "redis", "mongodb", "etcd", "zookeeper", "kubernetes" or "dynamodb". See docs/serverless.md.`,
  );
}
