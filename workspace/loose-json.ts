import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';

/** Comments, trailing commas and an empty file are forgiven. An error names the line and never quotes it. */
export function parseLooseJson(source: string): unknown {
  const text = source.replace(/^\uFEFF/, '');
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [mistake] = errors;
  if (!mistake) return value;
  throw new SyntaxError(
    `${printParseErrorCode(mistake.error)} on line ${text.slice(0, mistake.offset).split('\n').length}`,
  );
}
