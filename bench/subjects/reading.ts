// Times one way to read IDs: node reading.js WORK SUBJECT
import { answer, timeCalls } from "../timing.ts";
import { READINGS } from "./readings.ts";

const [work = "", subject = ""] = process.argv.slice(2);
const reading = READINGS[work];
const read = await reading?.subjects[subject]?.();
if (reading === undefined || read === undefined) throw new Error(`There is no subject "${subject}" of "${work}".`);

const inputs = reading.inputs();
let next = 0;
const call = () => {
  next = next + 1 === inputs.length ? 0 : next + 1;
  return read(inputs[next] as never);
};

answer(timeCalls(call, { calls: reading.callsPerBurst }));
