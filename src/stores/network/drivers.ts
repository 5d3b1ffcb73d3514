import { GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";

type DriverName = "pg" | "mysql2" | "redis" | "ioredis" | "mongodb" | "node-zookeeper-client";

/** Set by the build. */
declare const GRAUPEL_FORMAT: "esm" | "cjs" | undefined;

// Each name is a literal directly inside a `try`. A bundler then packs the drivers that are installed, and lets the
// others go. The CommonJS build would move an `import()` into a callback, out of the `try`, so it has its own lines.
async function importDriver(name: DriverName): Promise<unknown> {
  try {
    if (typeof GRAUPEL_FORMAT === "string" && GRAUPEL_FORMAT === "cjs") {
      if (name === "pg") return require("pg");
      if (name === "mysql2") return require("mysql2");
      if (name === "redis") return require("redis");
      if (name === "ioredis") return require("ioredis");
      if (name === "mongodb") return require("mongodb");
      return require("node-zookeeper-client");
    } else {
      if (name === "pg") return await import("pg");
      if (name === "mysql2") return await import("mysql2");
      if (name === "redis") return await import("redis");
      if (name === "ioredis") return await import("ioredis");
      if (name === "mongodb") return await import("mongodb");
      return await import("node-zookeeper-client");
    }
  } catch (error) {
    return new Error(messageOf(error));
  }
}

/** The first of `names` that is installed. */
export async function loadDriver<Driver>(product: string, ...names: DriverName[]): Promise<Driver> {
  let reason = "";
  for (const name of names) {
    const loaded = (await importDriver(name)) as Error | { default?: Driver };
    if (!(loaded instanceof Error)) return loaded.default ?? (loaded as Driver);
    const [line = ""] = loaded.message.split("\n");
    if (!line.includes("Cannot find") || !line.includes(`'${name}'`)) reason = ` Loading ${name} failed: ${line}.`;
  }
  const remedy = `Run: npm install ${names[0]}`;
  throw new GraupelError("DRIVER_MISSING", `The ${product} store needs its driver.${reason} ${remedy}`);
}
