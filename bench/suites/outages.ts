// Events that must not stop a fleet for long, on real servers. Its rows are in outages/.
import { redisRestart, switchover } from "../outages/failovers.ts";
import { instances } from "../outages/instances.ts";
import { closeOnFiles, commands } from "../outages/many-scopes.ts";
import type { Suite } from "../suite.ts";

export const ROWS: Suite["ROWS"] = {
  idle: () => instances("idle"),
  frozen: () => instances("frozen"),
  switchover,
  restart: redisRestart,
  close: closeOnFiles,
  commands,
};
