import { GraupelError } from "../core/errors.ts";
import { type Io, print, tell } from "./io.ts";
import { splitLines } from "./table/lines.ts";

const MAX_LINE_CHARACTERS = 1024;

/**
 * Prints `convert` of each operand, or with none, of each line of stdin. Line n of the output answers line n of the
 * input, so that the two can be pasted side by side: a blank or bad line leaves an empty one. Returns the exit status.
 */
export async function convertLines(io: Io, operands: string[], convert: (text: string) => unknown): Promise<number> {
  const unit = operands.length > 0 ? "Argument" : "Line";
  let [count, status] = [0, 0];
  const answer = (line: string) => {
    count++;
    const text = line.trim();
    try {
      return text === "" && unit === "Line" ? "\n" : `${convert(text)}\n`;
    } catch (error) {
      if (!(error instanceof GraupelError)) throw error;
      tell(io, `${unit} ${count}: ${error.message} [${error.code}]`);
      status = 1;
      return "\n";
    }
  };
  for await (const lines of operands.length > 0 ? [operands] : readStdin(io)) {
    await print(io, lines.map(answer).join(""));
  }
  return status;
}

async function* readStdin({ stdin, signal }: Io): AsyncGenerator<string[]> {
  signal.addEventListener("abort", () => stdin.destroy(), { once: true });
  for await (const lines of splitLines(stdin.setEncoding("utf8"), MAX_LINE_CHARACTERS, tooLong)) {
    yield lines.map(({ raw }) => raw);
  }
}

function tooLong(line: number): GraupelError {
  const message = `Line ${line} is longer than ${MAX_LINE_CHARACTERS} characters. The input is one value a line.`;
  return new GraupelError("LIMIT_EXCEEDED", message);
}
