import { Option } from "commander";
import { invalid } from "../../core/check.ts";
import { showTime } from "../../core/show.ts";
import { toUnixMs } from "../../core/time.ts";
import { findMaker, MAKERS, SNOWFLAKE_NAMES } from "../../formats/registry.ts";
import type { IdRange } from "../../formats/span.ts";
import { layoutOf } from "../../layout/layout.ts";
import type { Command } from "../command.ts";
import { setting } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { layoutInUse } from "../layout-in-use.ts";
import { checkPrefix, PREFIX_HELP } from "../prefix.ts";
import { type TargetFlags, targetFlags } from "../target.ts";

interface Flags extends TargetFlags {
  readonly from: number;
  readonly to: number;
  readonly format: string;
  readonly prefix?: string;
  readonly json?: boolean;
}

const FORMATS = [...SNOWFLAKE_NAMES, ...MAKERS.filter(({ range }) => range).map(({ name }) => name)].join(", ");

export const command: Command<Flags> = {
  summary: "Print the lowest and the highest ID of a span of time",
  details:
    "The two lines are the bounds for WHERE id BETWEEN min AND max. A time is a date (UTC), an ISO time with its " +
    "zone, Unix milliseconds, or now.",
  flags: [
    timeFlag("--from", "the first moment"),
    timeFlag("--to", "the first moment left out"),
    setting("--format <kind>", FORMATS).default("snowflake"),
    new Option("--prefix <prefix>", PREFIX_HELP),
    new Option("--json", `print {"min":"…","max":"…"}`),
    ...targetFlags("only to read its layout"),
  ],
  examples: [
    "graupel range --from 2024-01-01 --to 2024-02-01",
    "graupel range --from 2024-01-01T09:00:00+01:00 --to now --layout discord",
    "graupel range --from 2024-01-01 --to 2024-02-01 --format uuidv7 --json",
  ],
  async run(flags, io) {
    const { from, to, format, prefix } = flags;
    checkPrefix(format, prefix);
    const { min, max } = findMaker(format)?.range?.(from, to, prefix) ?? (await snowflakeRange(flags, io));
    // Every format but the decimal one has a fixed width and sorts as text, and an empty decimal range is 1 to 0.
    if (min.length === max.length && min > max) {
      const why = from === to ? "--to is left out, and equals --from" : "the format or layout does not reach that time";
      tell(io, `No ID lies from ${showTime(from)} to ${showTime(to)}: ${why}. These bounds match nothing.`);
    }
    await print(io, flags.json ? `${JSON.stringify({ min, max })}\n` : `${min}\n${max}\n`);
  },
};

function timeFlag(name: string, description: string): Option {
  return new Option(`${name} <time>`, description).makeOptionMandatory().argParser((text) => {
    if (text === "now") return Date.now();
    if (!/^\d+$/.test(text)) return toUnixMs(name, text);
    // Fewer digits are seconds, a year or a date without hyphens, and more are microseconds: all would be misread.
    if (text.length === 12 || text.length === 13) return Number(text);
    throw invalid(name, text, "Unix milliseconds (12 or 13 digits) or a date such as 2024-01-01");
  });
}

async function snowflakeRange(flags: Flags, io: Io): Promise<IdRange> {
  if (!SNOWFLAKE_NAMES.includes(flags.format)) {
    throw invalid("--format", flags.format, `one that sorts by time (${FORMATS})`);
  }
  const layout = layoutOf(await layoutInUse(flags, io));
  const { min, max } = layout.range(flags.from, flags.to);
  const write = flags.format === "base32" ? layout.toBase32 : String;
  return { min: write(min), max: write(max) };
}
