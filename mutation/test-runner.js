// A Stryker plugin that runs Vitest's tests in Stryker's own process. Stryker's plugin for Vitest starts a worker and
// loads every module for each mutant, which takes far longer than the tests do.
import { basename, dirname, normalize, resolve } from "node:path";
import { declareClassPlugin, PluginKind } from "@stryker-mutator/api/plugin";
import { DryRunStatus, MutantRunStatus, TestStatus } from "@stryker-mutator/api/test-runner";
import { startTests } from "@vitest/runner";
import { getTestName } from "@vitest/runner/utils";
import { bundle } from "./bundle.js";
import { NEVER, SLOW, testFiles } from "./tests.js";

/** Many mutants make a test hang, so its first deadline is short. */
const SHORT_TIMEOUT_MS = 500;
const LONG_TIMEOUT_MS = 30_000;
/** Its second deadline also allows this many times what it takes without the mutant. */
const HANG_FACTOR = 8;
/** Neighbouring mutants tend to fail the same test, so this many of the latest killers are tried first. */
const RECENT_KILLERS = 4;

const folderOf = (path) => basename(dirname(path));
const fileOf = (testId) => testId.slice(0, testId.indexOf("#"));
const failureIn = (tests) => tests.find(({ status }) => status === TestStatus.Failed);
const timedOut = ({ failureMessage }) => /^(Test|Hook) timed out/.test(failureMessage);
const isAmong = (parts, testId) => parts.some((part) => testId.includes(part));

class InProcessRunner {
  #files = testFiles();
  #load;
  #vi;
  #killers = [];
  #cancelTimers = trackTimers();
  #uncaught;

  capabilities() {
    return { reloadEnvironment: true };
  }

  async init() {
    // What `expect` and `vi` read of the worker that they take themselves to be in.
    globalThis.__vitest_worker__ = { config: { fakeTimers: {} }, metaEnv: process.env, providedContext: {} };
    this.#vi = (await import("vitest")).vi;
    this.#load = await bundle(this.#files);
    for (const event of ["uncaughtException", "unhandledRejection"]) {
      process.removeAllListeners(event).on(event, (error) => {
        this.#uncaught ??= `${event}: ${error}`;
      });
    }
  }

  async dryRun() {
    const tests = [];
    const perTest = {};
    for (const file of this.#files) {
      const mutantCoverage = { static: {}, perTest: {} };
      for (const test of await this.#runFile(file, (id) => !isAmong(NEVER, id), { mutantCoverage })) {
        tests.push(test);
        // What ran while the file was loaded may bear on any of its tests.
        perTest[test.id] = { ...mutantCoverage.static, ...mutantCoverage.perTest[test.id] };
      }
    }
    return { status: DryRunStatus.Complete, tests, mutantCoverage: { static: {}, perTest } };
  }

  async mutantRun({ activeMutant, testFilter, hitLimit }) {
    const isNear = (path) => folderOf(path) === folderOf(activeMutant.fileName);
    const tooSlow = Object.keys(SLOW).filter((part) => !activeMutant.fileName.includes(normalize(SLOW[part])));
    const left = new Set(testFilter.filter((id) => !isAmong(tooSlow, id)));
    const files = this.#files.toSorted((a, b) => isNear(b) - isNear(a));
    const batches = [
      ...this.#killers.filter((id) => left.delete(id)).map((id) => [id]),
      ...files.map((file) => [...left].filter((id) => fileOf(id) === file)),
    ];
    for (const ids of batches) {
      const verdict = await this.#try(ids, activeMutant.id, hitLimit, SHORT_TIMEOUT_MS);
      if (verdict !== undefined) return { ...verdict, nrOfTests: testFilter.length };
    }
    return { status: MutantRunStatus.Survived, nrOfTests: testFilter.length };
  }

  /** The verdict of some tests of one file, if one fails. That one must then pass without the mutant. */
  async #try(ids, activeMutant, hitLimit, timeoutMs) {
    if (ids.length === 0) return undefined;
    const file = fileOf(ids[0]);
    const state = { activeMutant, hitCount: 0, hitLimit };
    const failed = failureIn(await this.#runFile(file, (id) => ids.includes(id), state, timeoutMs));
    if (failed === undefined) return undefined;
    const { id, failureMessage } = failed;
    const control = await this.#runFile(file, (other) => other === id, {});
    if (failureIn(control)) return { status: MutantRunStatus.Error, errorMessage: `${id} fails without the mutant.` };
    // A busy machine can miss the short deadline too.
    if (timedOut(failed) && timeoutMs === SHORT_TIMEOUT_MS) {
      const fairMs = 2 * SHORT_TIMEOUT_MS + HANG_FACTOR * control[0].timeSpentMs;
      return this.#try(ids.slice(ids.indexOf(id)), activeMutant, hitLimit, fairMs);
    }
    if (timedOut(failed) || state.hitCount > hitLimit) return { status: MutantRunStatus.Timeout, reason: id };
    this.#killers = [...new Set([id, ...this.#killers])].slice(0, RECENT_KILLERS);
    return { status: MutantRunStatus.Killed, killedBy: [id], failureMessage };
  }

  /** Runs the wanted tests up to the first that fails. Instrumented modules take `state` as they are loaded. */
  async #runFile(file, isWanted, state, timeoutMs = LONG_TIMEOUT_MS) {
    const tests = [];
    const report = (name, timeSpentMs, failureMessage) => {
      const status = failureMessage === undefined ? TestStatus.Success : TestStatus.Failed;
      tests.push({ id: `${file}#${name}`, name, fileName: resolve(file), timeSpentMs, status, failureMessage });
    };
    const hasFailed = () => tests.at(-1)?.status === TestStatus.Failed;
    globalThis.__stryker__ = state;
    // Copies of the package share state through these.
    for (const key of Object.getOwnPropertySymbols(globalThis)) {
      if (key.description?.startsWith("graupel")) delete globalThis[key];
    }
    this.#uncaught = undefined;
    const [{ result }] = await startTests([resolve(file)], {
      config: {
        root: resolve(),
        setupFiles: [],
        sequence: { hooks: "stack" },
        maxConcurrency: 1,
        testTimeout: timeoutMs,
        hookTimeout: timeoutMs,
      },
      importFile: () => this.#load(file),
      onBeforeRunTask: (test) => {
        state.currentTestId = `${file}#${getTestName(test, " ")}`;
        if (hasFailed() || !isWanted(state.currentTestId)) test.mode = "skip";
      },
      onAfterRunTask: (test) => {
        const { state: outcome, duration = 0, errors } = test.result;
        report(getTestName(test, " "), duration, outcome === "fail" ? `${errors[0].message}` : undefined);
        state.currentTestId = undefined;
        this.#vi.unstubAllEnvs();
      },
    });
    this.#vi.useRealTimers().restoreAllMocks();
    // Whatever the mutant left running must not fail the tests of the next.
    state.activeMutant = undefined;
    await new Promise(setImmediate);
    this.#cancelTimers();
    const failure = result?.state === "fail" ? `${result.errors?.[0].message}` : this.#uncaught;
    if (failure !== undefined && !hasFailed()) report("outside any test", 0, failure);
    return tests;
  }
}

/** Returns how to cancel the timeouts and intervals that have been set since it was last called. */
function trackTimers() {
  const timers = [];
  const { clearTimeout } = globalThis;
  for (const name of ["setTimeout", "setInterval"]) {
    globalThis[name] = new Proxy(globalThis[name], {
      apply(set, _, args) {
        timers.push(set(...args));
        return timers.at(-1);
      },
    });
  }
  return () => timers.splice(0).forEach(clearTimeout);
}

export const strykerPlugins = [declareClassPlugin(PluginKind.TestRunner, "in-process", InProcessRunner)];
