// What the built package makes of docs/test-vectors.json. It should be that file again, in every runtime.
import { createStaticGenerator, layouts } from "graupel";
import { defineEntity } from "graupel/entity";
import { createMask, createTokens } from "graupel/mask";
import vectors from "../../docs/test-vectors.json" with { type: "json" };

const generator = createStaticGenerator({ node: 1 });
// At the top of a module, where workerd has no secrets yet.
const Order = defineEntity({ prefix: "order", generator, key: () => vectors.refusedTokens.key });

function errorOf(token) {
  try {
    Order.decode(token);
  } catch (error) {
    return error.code ?? String(error);
  }
}

export function job() {
  return {
    layouts: Object.entries(layouts).map(([name, layout], n) => ({
      name,
      epochMs: Date.parse(layout.epoch),
      tickMs: layout.tickMs,
      fields: Object.entries(layout.fields),
      ids: vectors.layouts[n].ids.map(({ id, timeMs, node, sequence }) => ({
        id: String(layout.compose({ time: new Date(timeMs), node, sequence })),
        timeMs: layout.timeOf(id),
        node: layout.decode(id).node,
        sequence: layout.decode(id).sequence,
        base32: layout.toBase32(id),
      })),
    })),
    tokens: vectors.tokens.map((vector) => {
      const { encode, decode } = createTokens({ prefix: vector.prefix, key: vector.key });
      return { ...vector, id: String(decode(vector.token)), token: encode(vector.id) };
    }),
    refusedTokens: {
      ...vectors.refusedTokens,
      cases: vectors.refusedTokens.cases.map((vector) => ({ ...vector, error: errorOf(vector.token) })),
    },
    masks: vectors.masks.map(({ id, masked, ...options }) => {
      const { hide, reveal } = createMask(options);
      return { ...options, id: String(reveal(masked)), masked: String(hide(id)) };
    }),
  };
}
