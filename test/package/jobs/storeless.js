// What every runtime must do, those without files and sockets included.
import { createStaticGenerator, GraupelError, layouts, openGenerator } from "graupel";
import { createHybridClock } from "graupel/clocks";
import { defineEntity } from "graupel/entity";
import { inspect } from "graupel/inspect";
import { ksuid } from "graupel/ksuid";
import { createMask } from "graupel/mask";
import { nanoid } from "graupel/nanoid";
import { memoryStore } from "graupel/stores/memory";
import { typeid } from "graupel/typeid";
import { ulid } from "graupel/ulid";
import { uuidv4, uuidv7 } from "graupel/uuid";

// Several ticks' worth, so that the sequence runs out, also where the clock stands still and a thread may not sleep.
const COUNT = 20_000;
const KEY = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

export const draw = (next) => Array.from({ length: COUNT }, () => next());
export const rises = (ids) => ids.length > 1 && ids.every((id, n) => n === 0 || id > ids[n - 1]);
const differs = (ids) => new Set(ids).size === COUNT;

/** Each check's name, with whether it held. */
export async function job() {
  const fixed = createStaticGenerator({ node: 7 });
  const leased = await openGenerator({ store: memoryStore() });
  const clock = createHybridClock();
  const checks = {
    static: rises(draw(() => fixed.next())) && layouts.default.decode(fixed.nextString()).node === 7,
    leased: rises([...leased.nextMany(COUNT), ...(await leased.nextManyAsync(COUNT))]),
    ordered: [uuidv7, ulid, () => typeid("user"), () => clock.tick()].every((next) => rises(draw(next))),
    random: [uuidv4, ksuid, nanoid].every((next) => differs(draw(next))),
    inspect: Math.abs(Date.parse(inspect(uuidv7()).time) - Date.now()) < 60_000,
    // The same values everywhere, since one runtime reads what another wrote.
    mask: createMask({ key: KEY }).hide(512389598412804096n) === 3929956683368172176n,
    token:
      defineEntity({ prefix: "order", generator: fixed, key: KEY }).encode(512389598412804096n) ===
      "order_pbtdbkfjh77dsettc3hfvqwv6679xre8",
  };
  await leased.close();
  return { ...checks, errors: await leased.nextAsync().catch((error) => error instanceof GraupelError) };
}
