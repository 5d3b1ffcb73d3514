import type { Results } from "../results.ts";
import { round } from "../suite.ts";

const [WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT] = [720, 220, 420, 22];
const STYLE = `
  text { font: 13px system-ui, sans-serif; fill: #17202e; dominant-baseline: middle }
  .page { fill: #fff } .ours { fill: #1a5bc0 } .other { fill: #9aa7b8 }
  @media (prefers-color-scheme: dark) { text { fill: #e6ebf2 } .page { fill: #10141b } .ours { fill: #86b6ff } .other { fill: #55627a } }`;

/** The first two rows of the Snowflake suite, as bars on one scale. */
export function drawChart({ node, rows }: Results): string {
  const groups = rows.slice(0, 2).map(({ work, figures }) => ({
    work,
    bars: figures
      .filter(({ subject }) => !/^(?:graupel,|the limit|Date.now)/.test(subject))
      .sort((a, b) => a.value - b.value),
  }));
  const longest = Math.max(...groups.flatMap(({ bars }) => bars.map(({ value }) => value)));
  const shapes: string[] = [];
  let y = 0;
  for (const { work, bars } of groups) {
    y += 1.3 * ROW_HEIGHT;
    shapes.push(
      `<text x="12" y="${y.toFixed()}" style="font-weight: 600">${work}: nanoseconds a call on Node.js ${node.slice(1)}, shorter is better</text>`,
    );
    for (const { subject, value } of bars) {
      y += ROW_HEIGHT;
      const [middle, width] = [Math.round(y), Math.round((BAR_WIDTH * value) / longest)];
      shapes.push(
        `<text x="${LABEL_WIDTH - 8}" y="${middle}" text-anchor="end">${subject}</text>`,
        `<rect class="${subject === "graupel" ? "ours" : "other"}" x="${LABEL_WIDTH}" y="${middle - 8}" width="${width}" height="15" rx="2"/>`,
        `<text x="${LABEL_WIDTH + width + 6}" y="${middle}">${round(value)}</text>`,
      );
    }
  }
  const height = Math.round(y + ROW_HEIGHT);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img">
<title>Time for each ID: graupel beside other Snowflake generators</title>
<style>${STYLE}</style>
<rect class="page" width="100%" height="100%" rx="8"/>
${shapes.join("\n")}
</svg>
`;
}
