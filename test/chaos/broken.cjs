// Stands in for the library, with the bugs that the chaos run exists to find.
const graupel = require("../../dist/index.cjs");
const { openSequence } = require("../../dist/sequence.cjs");

exports.GraupelError = graupel.GraupelError;

/** Takes no notice of maxLagMs on demand. */
function openOnDemand(options) {
  return graupel.openGenerator({ ...options, maxLagMs: 60_000 });
}

/** Leases a node and keeps renewing it, but goes on minting whatever becomes of the lease. */
exports.openGenerator = async (options) => {
  if (options.onDemand) return openOnDemand(options);
  const lease = await graupel.openGenerator(options);
  // Left whole, so that every duplicate comes of a lease that ran out, and so that the run can reach its goal.
  if (lease.status().onShortGrants || options.node !== undefined) return lease;
  const heartbeat = setInterval(() => lease.nextAsync().catch(() => {}), 50);
  const ids = graupel.createStaticGenerator({ node: lease.status().node, layout: lease.layout, clock: Date.now });
  return {
    layout: lease.layout,
    status: () => lease.status(),
    next: () => ids.next(),
    nextString: () => ids.nextString(),
    nextMany: (count) => ids.nextMany(count),
    nextManyAsync: (count) => ids.nextManyAsync(count),
    fill: (target) => ids.fill(target),
    close() {
      clearInterval(heartbeat);
      return lease.close();
    },
  };
};

/** Serves a strict sequence from blocks, and counts a block sequence in memory. */
exports.openSequence = async ({ strict, ...options }) => {
  if (strict) return openSequence(options);
  let next = 1n;
  return { nextMany: async (count) => Array.from({ length: count }, () => next++), close() {} };
};
