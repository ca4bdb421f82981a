import { readFileSync } from 'node:fs';

export type Values = Record<string, string | number>;

const texts = new Map<string, string>();

/** Fills a Markdown file's `{{placeholders}}`. Values are inserted once, as they are, and never read as templates. */
export function render(name: string, values: Values = {}): string {
  const text =
    texts.get(name) ??
    readFileSync(new URL(`${name}.md`, import.meta.url), 'utf8')
      .replaceAll('\r\n', '\n')
      .trim();
  texts.set(name, text);
  return text.replace(/\{\{(\w+)\}\}/g, (_, key: string) => {
    if (values[key] === undefined) throw new Error(`The prompt ${name} needs a value for ${key}`);
    return String(values[key]);
  });
}
