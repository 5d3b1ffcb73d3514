// graupel/clocks: clocks that order events by cause.
export * from "./hybrid.ts";
export * from "./lamport.ts";
export * from "./vector.ts";
