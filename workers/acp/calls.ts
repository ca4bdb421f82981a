// An agent's calls under the names of Muster's own tools, so that the same rules, hooks and views apply to them.

import { isAbsolute, relative, resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import type { JsonObject } from '../../schema/basics/fields.ts';
import { shellQuote } from '../../schema/basics/shell-quote.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { isWithin } from '../../workspace/paths/confine.ts';
import type { Access } from '../permissions/action.ts';
import { TOOL_SERVER } from './tool-endpoint.ts';

export interface KnownCall {
  name: string;
  input: unknown;
  /** One for each file that it touches. None for a tool of Muster's, to which the rules are applied when it is called. */
  accesses: Access[];
  /** It reads or changes files, and names none. */
  hidesFiles?: boolean;
}

const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const Text = maybe(z.string());
const quoted = (word: string): string => (/^[\w./=:@%+,-]+$/.test(word) ? word : shellQuote(word));
const Words = z.array(z.string()).transform((words) => words.map(quoted).join(' '));

/** The protocol leaves `rawInput` to the agent. These are the fields that agents are known to use. */
const RawInput = z
  .object({
    ...{ file_path: Text, filePath: Text, filepath: Text, notebook_path: Text, path: Text },
    ...{ command: maybe(z.union([z.string(), Words])), url: Text },
    ...{ server: Text, tool: Text, arguments: z.unknown().optional() },
  })
  .catch({});
type RawInput = z.infer<typeof RawInput>;

/** How agents spell a tool of Muster's MCP server. */
const OWN_TOOL = new RegExp(
  `^(?:(?:mcp_{1,2})?${TOOL_SERVER}(?:__|[_./]|: )([\\w-]+)|([\\w-]+) \\(${TOOL_SERVER} MCP Server\\))$`,
);

export function knownCall(fields: ToolCallUpdate, cwd: string): KnownCall {
  const { kind, rawInput } = fields;
  const raw = RawInput.parse(rawInput);
  const title = fields.title ?? '';
  const paths = pathsOf(fields, raw, cwd);
  const [path = '.'] = paths;
  const hidesFiles = paths.length === 0;
  const given: JsonObject = z.record(z.string(), z.json()).safeParse(rawInput).data ?? {};

  if (kind === 'edit' || kind === 'delete' || kind === 'move') {
    const diffs = (fields.content ?? []).filter((item) => item.type === 'diff');
    const isWrite = diffs.length === 1 && diffs[0]?.oldText == null;
    const changes = diffs.map(({ oldText, newText }) =>
      isWrite ? { content: newText } : { old_string: oldText ?? '', new_string: newText },
    );
    const input = {
      file_path: path,
      ...(paths.length > 1 ? { files: paths, changes } : (changes[0] ?? { change: title, ...given })),
    };
    const accesses = (paths.length > 0 ? paths : [path]).map(
      (path): Access => ({ kind: 'edit', path, mayCreate: true }),
    );
    return { name: isWrite ? 'Write' : 'Edit', input, accesses, hidesFiles };
  }
  const own = raw.command === undefined && ownToolOf(fields, raw);
  if (own) return { name: own, input: raw.server === TOOL_SERVER ? (raw.arguments ?? {}) : given, accesses: [] };
  if (raw.command !== undefined || (kind === 'execute' && raw.server === undefined)) {
    const command = raw.command ?? title;
    return { name: 'Bash', input: { command }, accesses: [{ kind: 'command', command }] };
  }
  const reads = (paths.length > 0 ? paths : [path]).map((path): Access => ({ kind: 'read', path }));
  if (kind === 'read') return { name: 'Read', input: { ...given, file_path: path }, accesses: reads, hidesFiles };
  if (kind === 'search')
    return {
      name: fields.name === 'Glob' ? 'Glob' : 'Grep',
      input: { pattern: title, ...given, path },
      accesses: reads,
    };
  if (kind === 'fetch' && raw.url && URL.canParse(raw.url))
    return { name: 'WebFetch', input: given, accesses: [{ kind: 'url', url: new URL(raw.url) }] };
  if (kind === 'fetch' && 'query' in given) return { name: 'WebSearch', input: given, accesses: [{ kind: 'team' }] };

  // Its name may become a rule, in which other characters have a meaning.
  const name = firstLine(fields.name ?? title, 64).replace(/[^\w-]+/g, '_') || 'Tool';
  const access: Access = kind === 'think' ? { kind: 'team' } : { kind: 'mcp', names: [], isReadOnly: false };
  return { name, input: rawInput ?? { title }, accesses: [access] };
}

function ownToolOf({ name, title, kind }: ToolCallUpdate, { server, tool }: RawInput): string | undefined {
  // The title of these is a path or a command, such as muster.env, which only looks like a tool's name.
  const isOwnWork = ['read', 'search', 'fetch', 'execute'].includes(kind ?? '');
  const [, after, before] = OWN_TOOL.exec(name ?? (isOwnWork ? null : title) ?? '') ?? [];
  // A model writes the input of most calls, so that counts only where the agent gives the call no name.
  return after ?? before ?? (!name && server === TOOL_SERVER ? tool : undefined);
}

/** Those in the worktree are relative to it, since the call may be made again in another. */
function pathsOf({ locations, content }: ToolCallUpdate, raw: RawInput, cwd: string): string[] {
  const named = [
    raw.file_path ?? raw.filePath ?? raw.filepath ?? raw.notebook_path ?? raw.path,
    ...(locations ?? []).map(({ path }) => path),
    ...(content ?? []).map((item) => (item.type === 'diff' ? item.path : undefined)),
  ].filter((path) => path !== undefined);
  const shorten = (path: string): string =>
    isAbsolute(path) && isWithin(cwd, resolve(path)) ? relative(cwd, path) || '.' : path;
  return [...new Set(named.map(shorten))];
}
