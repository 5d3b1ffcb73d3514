import { getGenerator } from "graupel";

export const ids = getGenerator({ store: process.env.GRAUPEL_STORE });
