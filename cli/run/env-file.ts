// Node's own `parseEnv` is not used: in Node 20 an indented comment or a line of spaces swallows the next variable.

const BLANK_OR_COMMENT = /[ \t]*(?:#[^\n]*)?(?:\n|$)/y;
const ASSIGNMENT =
  /[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=(?:[ \t]*(?:"((?:\\[\s\S]|[^"\\])*)"|'([^']*)')[ \t]*(?:#[^\n]*)?|(?![ \t]*["'])([^\n]*))(?:\n|$)/y;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\' };

/** Reads `NAME=value` lines. An error names the line and never quotes it, since it may hold a secret. */
export function parseEnvFile(content: string): Record<string, string> {
  const text = content.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const variables = new Map<string, string>();
  for (let at = 0; at < text.length; ) {
    BLANK_OR_COMMENT.lastIndex = ASSIGNMENT.lastIndex = at;
    const match = BLANK_OR_COMMENT.exec(text) ?? ASSIGNMENT.exec(text);
    if (!match)
      throw new Error(`line ${text.slice(0, at).split('\n').length} is not NAME=value, or its quotes do not match`);
    const [whole, name, doubleQuoted, singleQuoted, bare = ''] = match;
    const unescaped = doubleQuoted?.replace(/\\(.)/g, (sequence, letter: string) => ESCAPES[letter] ?? sequence);
    if (name) variables.set(name, unescaped ?? singleQuoted ?? bare.replace(/[ \t]#.*/, '').trim());
    at += whole.length;
  }
  return Object.fromEntries(variables);
}
