// A real server on fake timers, so that half an hour of its scrapes takes a second.

import { onTestFinished, vi } from "vitest";
import { systemRuntime } from "../../../src/core/runtime.ts";
import { GraupelError } from "../../../src/index.ts";
import { Server } from "../../../src/server/open.ts";
import { promptRuntime } from "../../../src/server/runtime.ts";
import { resolveSettings } from "../../../src/server/settings.ts";
import { after } from "../../support/fake-store.ts";
import { STEP_SECONDS } from "./promtool.ts";

/** How long an adapter waits for a server that hangs. Longer than the default, so that failures are fewer still. */
const STORE_TIMEOUT_MS = 10_000;

const refusing = () => Promise.reject(new GraupelError("STORE_UNAVAILABLE", "The store is away."));

/** What a fake store does with each call, in each state. */
export const FAULTS = { up: undefined, refusing, hanging: () => after(STORE_TIMEOUT_MS)(refusing) };

export function useFakeTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date", "performance"], now: Date.UTC(2030, 0) });
  // The server spends a pause of 1 ms in looking at the clock. Fake time sees no timer in that, and would leap past it.
  const pause = vi.spyOn(promptRuntime, "setTimer").mockImplementation(systemRuntime.setTimer);
  onTestFinished(() => {
    pause.mockRestore();
    vi.useRealTimers();
  });
}

/** Scrapes a new server for `minutes`. `eachStep(minute, service)` comes before each scrape. */
export async function record(minutes, options, eachStep = () => {}) {
  const settings = resolveSettings({ port: 0, create: true, neverUsed: true, ...options });
  const server = await Server.create(settings);
  await server.start(false);
  const { service } = server;
  const startMs = Date.now();
  const scrapes = [];
  for (let seconds = 0; seconds <= minutes * 60; seconds += STEP_SECONDS) {
    eachStep(seconds / 60, service);
    scrapes.push(service.scrape());
    await vi.advanceTimersByTimeAsync(STEP_SECONDS * 1000);
  }
  const closed = server.close();
  await vi.advanceTimersByTimeAsync(60_000);
  await closed;
  return { texts: await Promise.all(scrapes), startMs };
}
