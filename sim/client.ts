// What every simulated application does alike: make calls, give up on some, and be restarted when it ends.
import type { Cluster, Process } from "./cluster.ts";
import type { FaultInjector } from "./faults.ts";
import type { Host } from "./host.ts";

/** Long enough for an opening that failed to hand its claim back, through three calls that each hang. */
const CLEAN_UP_MS = 15_000;

/** All that one seed's clients share. */
export interface Scenario {
  readonly cluster: Cluster;
  readonly injector: FaultInjector;
  /** The size of a fault, which is also the pace of the clients. */
  readonly scaleMs: number;
  /** Set once the run has shown what it had to. Then every client closes. */
  finished: boolean;
}

/** An application in one process. `Handle` is what it opens. */
export abstract class Client<Handle extends { close(): Promise<void> }> {
  readonly host: Host;
  /** Set once it has begun to close, or has failed to open. */
  closed = false;
  protected readonly scenario: Scenario;
  protected readonly process: Process;
  protected handle: Handle | undefined;
  readonly #churn: number;
  #calls = 0;

  /** `churn` is the share of its turns on which it closes, while faults are injected. */
  constructor(scenario: Scenario, churn: number) {
    this.scenario = scenario;
    this.process = scenario.injector.spawn();
    this.host = this.process.host;
    this.#churn = churn;
  }

  get opened(): boolean {
    return this.handle !== undefined;
  }

  get gone(): boolean {
    return this.closed || !this.host.alive;
  }

  protected abstract open(signal: AbortSignal | undefined): Promise<Handle>;
  protected abstract takeTurn(handle: Handle): void;
  /** Whether something has happened that makes this refusal true. */
  protected abstract expects(code: string): boolean;

  async start(): Promise<void> {
    const { cluster, injector } = this.scenario;
    const signal = this.maybeSignal();
    try {
      this.handle = await this.open(signal);
      cluster.world.count("opened");
      this.#turn(this.handle);
    } catch (error) {
      this.refused(error, signal);
      this.closed = true;
      this.host.after(Math.max(0, injector.endMs - this.host.nowMs) + CLEAN_UP_MS, () => cluster.exit(this.process));
    }
  }

  protected close(): void {
    if (this.closed || this.handle === undefined) return;
    const { cluster } = this.scenario;
    const { world } = cluster;
    this.closed = true;
    world.log?.(this.host.name, "closes");
    const exit = () => {
      if (this.#calls > 0) world.fail("progress", `${this.host.name} has closed, and ${this.#calls} calls still wait`);
      cluster.exit(this.process);
    };
    this.handle.close().then(
      // Twice, since the first may come inside another's synchronous call, where this one's promises cannot settle.
      () => this.host.after(0, () => this.host.after(0, exit)),
      (error) => world.fail("false-alarm", `close() rejected in ${this.host.name}: ${error}`),
    );
    // What is closed must refuse.
    this.takeTurn(this.handle);
  }

  /** Makes an async call, which may be aborted at any moment. */
  protected call<Result>(make: (signal: AbortSignal | undefined) => Promise<Result>, use: (it: Result) => void): void {
    const signal = this.maybeSignal();
    this.#calls++;
    void make(signal)
      .then(use, (error) => this.refused(error, signal))
      .finally(() => this.#calls--);
  }

  protected refused(error: unknown, signal?: AbortSignal): void {
    const { world } = this.scenario.cluster;
    const { code, message } = error as { code: string; message: string };
    world.count(`refused ${code}`);
    world.log?.(this.host.name, `is refused: ${code}`, "refusals");
    if (code === "CLOSED" ? this.closed : code === "ABORTED" ? signal?.aborted : this.expects(code)) return;
    world.fail("false-alarm", `${this.host.name} was refused without cause: ${code}: ${message}`);
  }

  private maybeSignal(): AbortSignal | undefined {
    const { cluster, injector, scaleMs } = this.scenario;
    const { random } = cluster.world;
    if (!injector.active || !random.chance(0.15)) return undefined;
    const controller = new AbortController();
    const ms = random.fraction() * random.pick([8 * cluster.latencyMs, scaleMs]);
    this.host.after(ms, () => controller.abort("impatient"));
    return controller.signal;
  }

  #turn(handle: Handle): void {
    const { cluster, injector, scaleMs, finished } = this.scenario;
    const { random } = cluster.world;
    if (finished || (injector.active && random.chance(this.#churn))) this.close();
    if (this.closed) return;
    this.takeTurn(handle);
    const idleMs = injector.active && random.chance(0.03) ? 2 * scaleMs : Math.min(scaleMs / 3, 1000);
    const pauseMs = Math.min(random.duration(idleMs), Math.max(injector.endMs - this.host.nowMs, 250));
    this.host.after(pauseMs, () => this.#turn(handle));
  }
}

/** Keeps `count` clients running, as a supervisor does, until the scenario is finished. The array is always current. */
export function supervise<Kind extends { gone: boolean; opened: boolean; start(): Promise<void> }>(
  scenario: Scenario,
  count: number,
  create: (slot: number) => Kind,
): Kind[] {
  const { world } = scenario.cluster;
  const clients: Kind[] = [];
  const look = (slot: number) => {
    if (scenario.finished) return;
    const last = clients[slot];
    // One that was refused is mostly refused again, which shows nothing new.
    if (last === undefined || (last.gone && (last.opened || !scenario.injector.active || world.random.chance(0.3)))) {
      const client = create(slot);
      clients[slot] = client;
      void client.start();
    }
    world.after(world.random.fraction() * Math.min(scenario.scaleMs / 2, 250), () => look(slot));
  };
  for (let slot = 0; slot < count; slot++) world.after(0, () => look(slot));
  return clients;
}

/** Has every client close, and checks that each one does. */
export async function shutDown(scenario: Scenario): Promise<void> {
  const { world, processes } = scenario.cluster;
  scenario.finished = true;
  await world.run(4 * CLEAN_UP_MS);
  for (const { host } of processes) world.fail("progress", `${host.name} hangs in opening or in closing`);
}
