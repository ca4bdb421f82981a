// Finds what went wrong in the output of a test suite, a compiler or an install. It only orders text for a reader:
// whether a check passed is never decided here.
import { clip } from '../../schema/basics/text.ts';

const MOST = { chars: 6_000, lineChars: 500, linesBefore: 3, linesAfter: 25, lastLines: 12 };

/** A line about a test that went well or is only starting, whose name may well hold "error"; or a count of no failures. */
const PASSING =
  /^\s*(ok\b|[✓✔√]|PASS(ED)?\b|--- (PASS|SKIP)|=== (RUN|PAUSE|CONT)|# Subtest:|\[ +(OK|RUN) +\])|(\.\.\. ?ok|\bPASSED( +\[ *\d+%\])?|^\W*(FAIL(ED|URES)?|ERRORS?):? +0)\s*$/;

/** From the surest sign to the weakest. The first that any line has is the one that counts. */
const SIGNS = [
  /^\s*(not ok\b(?!.*# *TODO)|[✖✗✘×✕] |● (?!Console)|FAIL(ED)?\b|--- FAIL|ERROR:? \S+ ?(\(|- |$)|\d+\) \S|_{3,} .+ _{3,}$|\[ +FAILED +\])|\bFAILED\s*$|\bpanicked at\b/,
  /\berror\b|\w(Error|Exception)\b|\bERR!|^\s*(Traceback|fatal:|panic:)|not found\b|\*\*\* /i,
  /\bfail(s|ed|ing|ures?)?\b(?<!\b0 fail\w{0,4})(?!:? 0\b)/i,
];

export interface Failures {
  /** The one line that says most. */
  headline: string;
  /** The failures with the lines around them, and then the end of the output, where a suite gives its totals. */
  text: string;
}

export function findFailures(output: string): Failures {
  const lines = output.split('\n').map((line) => clip(line, MOST.lineChars));
  const isPassing = lines.map((line) => PASSING.test(line));
  const indexes = [...lines.keys()].filter((index) => !isPassing[index]);
  const marked = SIGNS.map((sign) => indexes.filter((index) => sign.test(lines[index] ?? '')));
  const failing = marked.find((found) => found.length > 0) ?? [];

  const end = indexes.filter((index) => lines[index]?.trim()).slice(failing.length > 0 ? -MOST.lastLines : -60);
  const chosen = new Set<number>();
  let room = MOST.chars;
  const take = (index: number): void => {
    const cost = (lines[index]?.length ?? 0) + 1;
    if (chosen.has(index) || cost > room) return;
    chosen.add(index);
    room -= cost;
  };
  // Names first, so that one long stack trace cannot crowd out the other failures.
  for (const index of [...failing.slice(0, 20), ...end.toReversed()]) take(index);
  for (const index of failing) {
    if (room < MOST.lineChars) break;
    for (let at = index; at <= index + MOST.linesAfter && isPassing[at] === false; at++) take(at);
    for (let at = index; at >= index - MOST.linesBefore && isPassing[at] === false; at--) take(at);
  }

  // Pytest heads a failure with a bare name, and gives the cause in its summary.
  const telling = failing.find((index) => !lines[index]?.startsWith('___')) ?? failing[0] ?? end.at(-1);
  const shown = [...chosen].sort((one, other) => one - other);
  const isAfterGap = (index: number, place: number): boolean =>
    place > 0 && lines.slice((shown[place - 1] ?? 0) + 1, index).some((line) => line.trim());
  return {
    headline: (lines[telling ?? -1] ?? '').trim().replace(/\s+/g, ' '),
    text: shown
      .flatMap((index, place) => (isAfterGap(index, place) ? ['[…]', lines[index]] : [lines[index]]))
      .join('\n')
      .trim(),
  };
}
