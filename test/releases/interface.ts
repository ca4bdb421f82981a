// What programs can rely on in a build, beside its OpenAPI document. It is read from outside, so that any release fits.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TOKEN } from '../support/deployment.ts';

const namesIn = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();
const sectionOf = (help, title) => new RegExp(`^${title}:\\n((?: .*\\n)+)`, 'm').exec(help)?.[1] ?? '';

/** The help of a command, as a build prints it. This starts a process each time. */
export const helpOfBuild = (root) => async (command) =>
  (await promisify(execFile)(process.execPath, [join(root, 'bin/muster.js'), ...command, '--help'], { env: {} }))
    .stdout;

/** One line for each command, for each way to call it with too few or all of its arguments, and for each flag. */
export async function readCommands(helpOf, command = []) {
  const help = await helpOf(command);
  const name = ['muster', ...command].join(' ');

  const operands = /^Usage: .*/.exec(help)[0].match(/<[^>]+>|\[(?!options\]|command\])[^\]]+\]/g) ?? [];
  const least = operands.filter((operand) => operand.startsWith('<')).length;
  const calls = Array.from({ length: operands.length - least + 1 }, (_, more) => name + ' ARG'.repeat(least + more));

  const options = sectionOf(help, 'Options').split(/\n(?= {2}-)/);
  const flags = options.flatMap((option) => {
    const [, spellings, value] = /^ {2}(-[\w-]+(?:, -[\w-]+)*)(?: ([<[][^>\]]+))?/.exec(option);
    const choices = /\(choices:((?:\s*"[^"]*",?)+)/.exec(option)?.[1] ?? '';
    const values = [
      value ? ` VALUE${value.endsWith('...') ? '...' : ''}` : '',
      ...namesIn(choices, /"(.*?)"/g).map((choice) => ` ${choice}`),
    ];
    return spellings.split(', ').flatMap((flag) => values.map((value) => `${name} ${flag}${value}`));
  });

  const lines = [...calls, ...flags];
  for (const child of namesIn(sectionOf(help, 'Commands'), /^ {2}(?!help\b)([\w-]+)/gm))
    lines.push(...(await readCommands(helpOf, [...command, child])));
  return lines;
}

/** The package's values, the members of its classes, and its types. */
export async function readExports(root) {
  const values = await import(/* @vite-ignore */ pathToFileURL(join(root, 'dist/client/index.js')).href);
  const members = Object.entries(values).flatMap(([name, { prototype = {} }]) => [
    name,
    ...Object.getOwnPropertyNames(prototype).map((member) => `${name}.${member}`),
  ]);
  const declarations = ['index.d.ts', 'types.d.ts'].map((file) =>
    readFileSync(join(root, 'dist/client', file), 'utf8'),
  );
  const lists = namesIn(declarations.join('\n'), /export (?:type )?\{([^}]*)\}/g);
  return [...new Set([...members, ...namesIn(lists.join(), /(\w+)\s*(?:,|$)/g)])].sort();
}

/** The variables that the manual names. */
export function readVariables(root) {
  const pages = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const manual = pages.map((name) => readFileSync(join(root, 'docs', name), 'utf8')).join('\n');
  return namesIn(manual, /`((?:MUSTER|ANTHROPIC|OPENAI)_[A-Z_]+)`/g);
}

/** The input schema of each tool of a running server's MCP endpoint. */
export async function readMcpTools({ url }) {
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  const { tools } = await client.listTools().finally(() => client.close());
  return Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema]));
}
