// What the build bundles for "prom-client". That package's own index is CommonJS, which a bundler must take whole, and
// it brings OpenTelemetry, tdigest and `node:cluster` along. Importing a name that is not here fails the build.
export { default as Counter } from "prom-client/lib/counter.js";
export { default as Gauge } from "prom-client/lib/gauge.js";
export { default as Registry } from "prom-client/lib/registry.js";
