import { GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import { leftOut } from "../left-out.ts";

type DriverName =
  | "pg"
  | "mysql2"
  | "redis"
  | "ioredis"
  | "mongodb"
  | "node-zookeeper-client"
  | "@kubernetes/client-node"
  | "@aws-sdk/client-dynamodb";

/** See left-out.ts. */
declare const GRAUPEL_ONLY_STORE: string | undefined;

/** It declares no other name, since one could clash with the application's. */
const BANNER = "const require = (await import('node:module')).createRequire(import.meta.url);";

/** Loaded again, a driver that failed for lack of `require` may give half of its exports and no error. */
const needsRequire = new Map<DriverName, GraupelError>();

// Each name is a literal directly inside a `try`. A bundler then packs the drivers that are installed, and lets the
// others go. The CommonJS build turns each of these imports into a `require`.
async function importDriver(name: DriverName): Promise<{ loaded?: object; error?: unknown } | "left out"> {
  try {
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "postgres") {
      if (name === "pg") return { loaded: await import("pg") };
    }
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "mysql") {
      if (name === "mysql2") return { loaded: await import("mysql2") };
    }
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "redis") {
      if (name === "redis") return { loaded: await import("redis") };
      if (name === "ioredis") return { loaded: await import("ioredis") };
    }
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "mongodb") {
      if (name === "mongodb") return { loaded: await import("mongodb") };
    }
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "zookeeper") {
      if (name === "node-zookeeper-client") return { loaded: await import("node-zookeeper-client") };
    }
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "kubernetes") {
      if (name === "@kubernetes/client-node") return { loaded: await import("@kubernetes/client-node") };
    }
    if (typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "dynamodb") {
      if (name === "@aws-sdk/client-dynamodb") return { loaded: await import("@aws-sdk/client-dynamodb") };
    }
    return "left out";
  } catch (error) {
    return { error };
  }
}

/** The first of `names` that loads. */
export async function loadDriver<Driver>(product: string, ...names: DriverName[]): Promise<Driver> {
  let failure: GraupelError | undefined;
  for (const name of names) {
    const outcome = await importDriver(name);
    if (outcome === "left out") throw leftOut(product);
    const { loaded, error } = outcome;
    if (loaded === undefined || needsRequire.has(name)) {
      failure ??= needsRequire.get(name) ?? explain(product, name, error);
      continue;
    }
    const driver = (loaded as { default?: object }).default ?? loaded;
    // Next.js has webpack put an empty module in the place of an optional peer that is not installed.
    if (typeof driver === "function" || Object.keys(driver).length > 0) return driver as Driver;
  }
  const remedy = `Run: npm install ${names[0]}`;
  throw failure ?? new GraupelError("DRIVER_MISSING", `The ${product} store needs its driver. ${remedy}`);
}

/** Why a driver did not load, unless it is simply not installed. Runtimes and bundlers share no error code for that. */
function explain(product: string, name: DriverName, cause: unknown): GraupelError | undefined {
  const [reason = ""] = messageOf(cause).split("\n");
  if (new RegExp(`(?:find|resolve)(?: package| module)? ["']${name}["']`).test(reason)) return undefined;
  const fail = (remedy: string) => {
    const fact = `The ${product} store's driver, ${name}, failed to load: ${reason.replace(/\.$/, "")}.`;
    return new GraupelError("DRIVER_MISSING", `${fact} ${remedy} See docs/serverless.md.`, { cause });
  };
  if (!reason.startsWith("Dynamic require of")) {
    return fail(`Check that ${name} is installed in full, and supports this runtime and any bundler in use.`);
  }
  const error = fail(
    `The driver is CommonJS, and this bundle is an ES module, which has no require. Give esbuild --banner:js="${BANNER}", or bundle as CommonJS.`,
  );
  needsRequire.set(name, error);
  return error;
}
