import { type Child, caveat, fill, gistLine, h, hint, snippet, type View } from "../dom.ts";
import { type Advice, type Answers, advise, QUESTIONS } from "../guide.ts";
import { stepsOf } from "../steps.ts";

export const chooseView: View = (parameters, remember) => {
  const questions = Object.entries(QUESTIONS).map(([name, [question, answers]]) => {
    const asked = parameters.get(name) ?? "";
    const choices = Object.entries(answers).map(([value, label], index) => {
      // Of radio buttons that are both checked, the later one wins.
      const input = h("input", { type: "radio", name, value, checked: index === 0 || value === asked });
      return h("label", { className: "choice" }, input, label);
    });
    return h("fieldset", {}, h("legend", {}, question), choices);
  });
  const form = h("form", {}, questions);
  const summary = h("div", { ariaLive: "polite" });
  const steps = h("div");
  const gist = gistLine();

  function draw(): Record<string, string> {
    const answers = Object.fromEntries(new FormData(form)) as Answers & Record<string, string>;
    const advice = advise(answers);
    fill(summary, () => [h("h2", {}, advice.name), h("p", {}, advice.reason), advice.caveats.map(caveat)]);
    gist.textContent = `Your answer: ${advice.name}`;
    fill(steps, () => drawSteps(advice));
    return answers;
  }

  form.oninput = () => remember(draw());
  draw();
  return [gist, h("div", { className: "halves" }, form, h("section", {}, summary, steps))];
};

function drawSteps(advice: Advice): Child {
  const otherStores = advice.usesStore && " docs/stores.md has the URLs and drivers of other databases.";
  return [
    advice.packages.includes("pg") && hint("First export DATABASE_URL, the URL of a PostgreSQL database.", otherStores),
    stepsOf(advice).map(({ title, code }, index) => snippet(`${index + 1}. ${title}`, code)),
  ];
}
