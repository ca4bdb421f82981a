import { PROJECT_FILE_LIMITS } from '../../schema/project/project-files.ts';

const PLACEHOLDER = /\$\{(CLAUDE_\w+)\}|\$ARGUMENTS\[(\d+)\]|\$(\d+)\b|\$([A-Za-z_]\w*)/g;

/** Split at spaces, except between quotes that open and close a word. */
const wordsOf = (args: string): string[] =>
  [...args.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g)].map(([word, double, single]) => double ?? single ?? word);

/**
 * Fills in a skill's placeholders, in one pass, so that an argument is never read as one. What it does not know stays,
 * since `$1` and `$HOME` may be part of a script. Arguments that no placeholder takes are added at the end.
 */
export function fillSkill(body: string, args: string, names: string[], variables: Record<string, string>): string {
  const words = wordsOf(args);
  const argumentFor = (indexed?: string, numbered?: string, name = ''): string | undefined => {
    if (indexed !== undefined) return words[Number(indexed)] ?? '';
    if (numbered !== undefined) return words[Number(numbered)];
    if (name === 'ARGUMENTS') return args;
    return names.includes(name) ? (words[names.indexOf(name)] ?? '') : undefined;
  };
  let added = 0;
  const text = body.replace(
    PLACEHOLDER,
    (whole, variable?: string, indexed?: string, numbered?: string, name?: string) => {
      if (variable !== undefined) return variables[variable] ?? whole;
      const value = argumentFor(indexed, numbered, name);
      if (value === undefined || added + value.length > PROJECT_FILE_LIMITS.argumentChars) return whole;
      added += value.length;
      return value;
    },
  );
  return added > 0 || args === '' ? text : `${text}\n\nARGUMENTS: ${args}`;
}
