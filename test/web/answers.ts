import { QUESTIONS } from "../../web/guide.ts";

/** Every way to answer the guide's questions. */
export const everyCase = Object.entries(QUESTIONS).reduce(
  (cases, [name, [, answers]]) =>
    cases.flatMap((rest) => Object.keys(answers).map((value) => ({ ...rest, [name]: value }))),
  [{}],
);
