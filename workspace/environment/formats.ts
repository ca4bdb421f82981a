import * as toml from 'smol-toml';
import * as yaml from 'yaml';

/** Gives the value that a setting has in the copy, or null to leave it out. A nested key is joined with dots. */
export type Choose = (key: string, value: string) => string | null;

/** Copies the chosen settings of a file, and nothing else, not even its comments. Empty if there are none. */
export type Format = (text: string, choose: Choose) => string;

const SETTING = /^\s*("?)([^\s"=#;]+)\1(\s*=\s*|\s+)(["']?)(.*?)\4\s*$/;

/** One `key=value` or `key "value"` on each line, under optional `[sections]`. */
export const lines: Format = (text, choose) => {
  let section = '';
  const kept = text.split(/\r?\n/).flatMap((line) => {
    if (/^\s*\[.*\]\s*$/.test(line)) section = `${line.trim()}\n`;
    const [, keyQuote, key, separator = '', quote, value = ''] = SETTING.exec(line.replace(/\s[#;].*/, '')) ?? [];
    const chosen = key === undefined ? null : choose(key, value);
    if (key === undefined || chosen === null) return [];
    const heading = section;
    section = '';
    return [`${heading}${keyQuote}${key}${keyQuote}${separator.trim() || ' '}${quote}${chosen}${quote}\n`];
  });
  return kept.join('');
};

/** Python's configparser also takes `key: value`, and goes on with a value on indented lines. */
export const pythonIni: Format = (text, choose) =>
  lines(
    text
      .replace(/^\s*[#;].*\r?\n/gm, '')
      .replace(/^([ \t]*[\w-]+)[ \t]*:(?!\/\/|\d)/gm, '$1=')
      .replace(/\r?\n[ \t]+(?![\w-]+[ \t]*=)(?=[^\s[])/g, ' '),
    choose,
  );

function prune(node: unknown, path: string[], choose: Choose): unknown {
  if (Array.isArray(node)) {
    const items = node.map((item) => prune(item, path, choose)).filter((item) => item !== null);
    return items.length > 0 ? items : null;
  }
  if (typeof node === 'object' && node !== null) {
    const entries = Object.entries(node)
      .map(([key, child]) => [key, prune(child, [...path, key], choose)])
      .filter(([, child]) => child !== null);
    return entries.length > 0 ? Object.fromEntries(entries) : null;
  }
  const chosen = choose(path.join('.'), String(node));
  return chosen === null || typeof node === 'string' ? chosen : node;
}

const tree =
  (parse: (text: string) => unknown, stringify: (value: unknown) => string): Format =>
  (text, choose) => {
    const kept = prune(parse(text), [], choose);
    return kept === null ? '' : stringify(kept);
  };

export const tomlTree = tree(toml.parse, toml.stringify);
export const yamlTree = tree((text) => yaml.parse(text, { logLevel: 'error' }), yaml.stringify);

/** Maven keeps passwords under `servers` and `proxies`, apart from `mirrors`, which is taken as one setting. */
export const mavenXml: Format = (text, choose) => {
  const [mirrors] = /<mirrors>.*<\/mirrors>/s.exec(text.replace(/<!--.*?-->/gs, '')) ?? [];
  const chosen = mirrors && choose('mirrors', mirrors);
  return chosen ? `<settings>${chosen}</settings>\n` : '';
};
