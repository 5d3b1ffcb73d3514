import type { GraupelError } from "../core/errors.ts";
import { backoffMs } from "../core/wait.ts";
import { tickAt } from "../layout/timeline.ts";
import { isBar } from "../namespace/bar.ts";
import { leaseFloor, spareFloorOf } from "../namespace/meta.ts";
import type { Steps } from "../records/steps.ts";
import type { GrantContext } from "./grant.ts";
import { ShortGrants } from "./short.ts";
import { spareNodes } from "./usable-nodes.ts";

/** It looks for a node ever more rarely, since each look is a list of them all. */
const FIRST_LOOK_MS = 1000;
const MAX_LOOK_MS = 10_000;
/** It fetches short grants this often, or twice within the life of one. */
const SHORT_GRANT_EVERY_MS = 1000;
const MIN_SHORT_GRANT_LIFE_MS = 500;
/** What is left of a lost lease is better than a short grant, until this little remains. */
const SHORT_GRANT_LEAD_MS = 2000;

/** While no node is free, supplies a holder with short grants ahead of need, and says when to look for a node again. */
export class Fallback {
  readonly #context: GrantContext;
  readonly #grants: ShortGrants;
  /** Why the last look found no node, if it found none. */
  #noNode: GraupelError | undefined;
  #looks = 0;
  #lookAtMs = 0;

  constructor(context: GrantContext) {
    this.#context = context;
    this.#grants = new ShortGrants(context, "fallback");
  }

  get taken(): number {
    return this.#grants.taken;
  }

  /** How often `supply` must run, while there is no node. */
  get intervalMs(): number | undefined {
    return this.#noNode && Math.min(Math.max(this.#grants.maxLagMs, MIN_SHORT_GRANT_LIFE_MS) / 2, SHORT_GRANT_EVERY_MS);
  }

  get isDueToLook(): boolean {
    const noNode = this.#noNode;
    return noNode === undefined || !this.#helps(noNode) || this.#context.runtime.monotonicMs() >= this.#lookAtMs;
  }

  noteLook(noNode: GraupelError | undefined): void {
    const { runtime } = this.#context;
    this.#noNode = noNode;
    this.#looks = noNode === undefined ? 0 : this.#looks + 1;
    if (noNode === undefined) return;
    const pauseMs = backoffMs(runtime, this.#looks, FIRST_LOOK_MS, MAX_LOOK_MS);
    // Nobody should take a short grant when a bar has lifted from all the nodes.
    this.#lookAtMs =
      runtime.monotonicMs() + Math.min(pauseMs, isBar(noNode) ? (noNode.retryAfterMs as number) : pauseMs);
  }

  /** Takes a short grant, if there is no node and the holder needs one. @throws `NODES_EXHAUSTED` */
  *supply(): Steps<void> {
    const { runtime, namespace, nodes, holder, clock } = this.#context;
    const [noNode, { grant }] = [this.#noNode, holder];
    if (noNode === undefined) return;
    if (!this.#helps(noNode)) throw noNode;
    const soonMs = clock.peek() - (grant?.aheadMs ?? 0) + SHORT_GRANT_LEAD_MS;
    if (grant && !grant.short && grant.frontier > tickAt(namespace.shape, soonMs)) return;
    try {
      yield* this.#grants.take();
    } catch (error) {
      if ((error as GraupelError).code !== "NODES_EXHAUSTED") throw error;
      // With no grant of either kind, each try looks for both, and a lone node's own reason says the most.
      this.#lookAtMs = Math.min(this.#lookAtMs, runtime.monotonicMs() + FIRST_LOOK_MS);
      throw nodes.size === 1 ? noNode : error;
    }
  }

  /** Whether a spare node may give a grant before any other could. */
  #helps(noNode: GraupelError): boolean {
    const { namespace, nodes } = this.#context;
    const { meta } = namespace;
    const barredAlike = isBar(noNode) && spareFloorOf(meta) >= leaseFloor(meta);
    return !barredAlike && spareNodes(nodes, meta).size > 0;
  }
}
