// The ways in which a Redis server is set up to lose a write.
import { asynchronousReplication, durability, REPLICA } from "../findings.ts";
import type { SurveyFinding } from "../network/store.ts";
import type { Info } from "./info.ts";
import type { ServerTerm, Syncing } from "./term.ts";

export interface Durability {
  readonly syncing: Syncing;
  readonly replicated: boolean;
  readonly findings: SurveyFinding[];
}

interface RestartDanger {
  readonly syncing: Syncing;
  readonly message: string;
  readonly remedy: string;
}

const COST_OF_TAKEOVER =
  "Snowflake IDs are safe all the same, but each restart counts as a failover, and halts sequences until `graupel resume`.";
const IF_HOSTED =
  "On a hosted service that allows no such change, leave it; if the service loses no write, as MemoryDB promises, run `graupel init --failover lossless`.";
const SHOW_TERM = "Or allow this user INFO, in scripts too, so that a restart can be detected.";
const NO_INFO_IN_SCRIPTS =
  "It also refuses INFO inside a script, as Redis Cloud and Redis Software do, so a restart or a failover would go unseen.";
const USE_ANOTHER =
  "No setting of those services changes that. Keep the store in another database, such as your PostgreSQL or MySQL, or in a Redis that you run.";

/** `info` holds INFO's fields and the settings whose names have `appendfsync` in them. `onlyOutsideScripts` is said of INFO. */
export function checkDurability(info: Info, term: ServerTerm | undefined, onlyOutsideScripts = false): Durability {
  const findings: SurveyFinding[] = info.role === "slave" ? [REPLICA] : [];
  // INFO shows the rewrite that first makes the file just as it shows a later one. The sync mark is only made outside one.
  const mayLackFile = isRewriting(info) && !term?.hasOwnMark;
  const danger = restartDangerOf(info, mayLackFile, term !== undefined);
  if (danger && term) {
    findings.push({
      ...durability("danger", `${danger.message} ${COST_OF_TAKEOVER}`, danger.remedy),
      changesTerm: true,
    });
  } else if (danger && onlyOutsideScripts) {
    findings.push(durability("danger", `${danger.message} ${NO_INFO_IN_SCRIPTS}`, USE_ANOTHER));
  } else if (danger) {
    findings.push(durability("danger", danger.message, `${danger.remedy} ${SHOW_TERM}`));
  }
  if (info.maxmemory_policy?.startsWith("allkeys") && info.maxmemory !== "0") {
    const message = `maxmemory-policy is ${info.maxmemory_policy}, which can evict the store.`;
    findings.push(durability("danger", message, "Set it to noeviction or volatile-lru."));
  }
  if (findings.length === 0) findings.push(durability("ok", "Every write is synced, and none can be evicted."));
  const replicas = Number(info.connected_slaves);
  if (replicas > 0) {
    const remedy = "To make each write wait for N of them, run `graupel init --replicas N`.";
    const message = `This primary has ${replicas} asynchronous replica${replicas === 1 ? "" : "s"}.`;
    findings.push(asynchronousReplication(remedy, message));
  }
  return { syncing: danger?.syncing ?? (mayLackFile ? "unknown" : "yes"), replicated: replicas > 0, findings };
}

function restartDangerOf(info: Info, mayLackFile: boolean, hasTerm: boolean): RestartDanger | undefined {
  const danger = (syncing: Syncing, message: string, remedy: string) => ({ syncing, message, remedy });
  const { aof_enabled, appendfsync } = info;
  // Where CONFIG is hidden, as on most hosted services, the user may be unable to change any of this.
  const orHosted = appendfsync === undefined && hasTerm ? ` ${IF_HOSTED}` : "";
  if (aof_enabled === "0") {
    const remedy = `Set appendonly yes and appendfsync always.${orHosted}`;
    return danger("no", "appendonly is no, so a restart loses writes.", remedy);
  }
  if (aof_enabled === undefined || appendfsync === undefined) {
    const remedy = `If it does sync, allow this user CONFIG GET.${orHosted}`;
    return danger("unknown", "The server does not show whether it syncs each write.", remedy);
  }
  if (appendfsync !== "always") {
    return danger("no", `appendfsync is ${appendfsync}, so a crash loses writes.`, "Set appendfsync always.");
  }
  if (info["no-appendfsync-on-rewrite"] === "yes") {
    return danger("no", "no-appendfsync-on-rewrite is yes, so a crash during a rewrite loses writes.", "Set it to no.");
  }
  // A server that once had a file still shows that file's size, and only CONFIG SET can have turned it off and on.
  if (mayLackFile && (info.aof_base_size === "0" || "cmdstat_config|set" in info)) {
    const message = "The first rewrite of the append-only file has not finished, so a restart can lose writes.";
    return danger("unknown", message, "Wait until it has.");
  }
  return undefined;
}

function isRewriting(info: Info): boolean {
  return info.aof_rewrite_in_progress === "1" || info.aof_rewrite_scheduled === "1";
}
