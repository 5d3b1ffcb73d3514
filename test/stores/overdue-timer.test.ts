import { expect, onTestFinished, test, vi } from "vitest";
import { systemRuntime } from "../../src/core/runtime.ts";

test("a deadline that has passed fires with no negative delay, which Node.js would warn of on stderr", async () => {
  const setTimeout = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => setTimeout.mockRestore());
  await new Promise((fired) => systemRuntime.setTimer(-0.7, fired));
  expect(setTimeout).toHaveBeenCalledWith(expect.any(Function), 0);
});
