// A clock that has moved on takes a generator to its new tick by a short way, which must miss nothing.
import { expect, test } from "vitest";
import { createStaticGenerator, defineLayout } from "../../src/index.ts";
import { refusal } from "../support/errors.ts";

/** It lasts 1,024 ms, and is ending in the last tenth of that. */
const layout = defineLayout({ epoch: 0, fields: { time: 10, node: 2, sequence: 4 } });

function mintAt(...readings) {
  const events = [];
  const time = { nowMs: 0 };
  const ids = createStaticGenerator({
    layout,
    node: 1,
    clock: () => time.nowMs,
    onEvent: ({ type }) => events.push(type),
  });
  for (const reading of readings) {
    time.nowMs = reading;
    ids.next();
  }
  return { ids, time, events };
}

test("a closed generator enters no new tick", async () => {
  const { ids, time } = mintAt(100);
  await ids.close();
  time.nowMs++;
  expect(() => ids.next()).toThrow(refusal("CLOSED"));
});

test("a new tick ends a step back, so that the next step is reported too", () => {
  expect(mintAt(100, 99, 101, 100).events).toEqual(["clock-stepped-back", "clock-stepped-back"]);
});

test("a new tick in the layout's last stretch raises the alarm", () => {
  expect(mintAt(100, 1000).events).toEqual(["layout-ending"]);
});
