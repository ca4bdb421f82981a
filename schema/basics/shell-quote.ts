/** One word to bash, whatever is in it. */
export const shellQuote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** The same for a command that a person reads, with quotes only where they are needed. */
export const shellWord = (text: string): string => (/^[\w@:./-]+$/.test(text) ? text : shellQuote(text));
