import { AGENT_FILE_LIMITS, type AgentFile, Effort } from '../../schema/agent-file.ts';
import { Count, PermissionMode } from '../../schema/fields.ts';
import { cleanText, clip } from '../../schema/text.ts';
import { type Fields, splitFrontMatter, Unreadable } from './front-matter.ts';
import { readTools } from './tools.ts';

type Warn = (message: string) => void;

const NOT_SUPPORTED = ['skills', 'memory', 'hooks', 'mcpServers', 'background', 'initialPrompt'];

/** `file` is null where going on could give an agent more than it asked for. The warning then says why. */
export function parseAgentFile(bytes: Uint8Array): { file: AgentFile | null; warnings: string[] } {
  const warnings: string[] = [];
  try {
    return { file: readFile(bytes, (message) => warnings.push(message)), warnings };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return { file: null, warnings: [`Not loaded: ${error.message}.`] };
  }
}

function readFile(bytes: Uint8Array, warn: Warn): AgentFile {
  const { fields, body } = splitFrontMatter(bytes);
  const [name, description] = [requiredText(fields, 'name'), requiredText(fields, 'description')];
  if (name.length > AGENT_FILE_LIMITS.nameChars || /\p{Cc}/u.test(name)) {
    throw new Unreadable(`its name must be one line of at most ${AGENT_FILE_LIMITS.nameChars} characters`);
  }
  const profile = {
    name,
    description,
    ...readTools(fields, warn),
    model: readModel(textOf(fields, 'model'), warn),
    effort: readEffort(textOf(fields, 'effort'), warn),
    maxTurns: readMaxTurns(textOf(fields, 'maxturns'), warn),
    permissionMode: readMode(textOf(fields, 'permissionmode'), warn),
  };
  for (const field of NOT_SUPPORTED) {
    if (!/^(false|null|)$/i.test(textOf(fields, field.toLowerCase()))) {
      warn(`Muster does not support ${field} in an agent file yet, so it has no effect.`);
    }
  }
  return { profile, prompt: body || description };
}

/** Empty for a field that is absent. */
function textOf(fields: Fields, key: string): string {
  const value = fields.get(key) ?? '';
  const items = value instanceof Map ? [...value.keys()] : [value].flat();
  return cleanText(items.map((item) => (typeof item === 'string' ? item : '…')).join(', ')).trim();
}

function requiredText(fields: Fields, key: string): string {
  const text = textOf(fields, key);
  if (!text) throw new Unreadable(`it has no ${key}`);
  return text;
}

const MODEL_ID = /^[\w./:-]{0,40}claude-[a-z]+-\d[\w:@-]{0,40}$/;
const RETIRED_ID = /claude-(opus-4(-[01])?|sonnet-4(-[05])?)(-\d{8})?$/;

/** A model that no request could reach gives way to the nearest one that can, so that the agent still runs. */
function readModel(text: string, warn: Warn): string | undefined {
  const model = text.toLowerCase();
  if (['', 'inherit', 'default'].includes(model)) return undefined;
  const family = /opus|sonnet|haiku|fable/.exec(model)?.[0];
  if (model === family || (MODEL_ID.test(model) && !RETIRED_ID.test(model))) return model;
  const instead = family ? `the current ${family}` : 'the model of its parent or team';
  warn(`The model "${clip(text, 60)}" is not a current Claude model's id, so it uses ${instead}.`);
  return family;
}

function readEffort(text: string, warn: Warn): Effort | undefined {
  const { data } = Effort.safeParse(text.toLowerCase());
  if (text && !data) warn(`effort must be one of ${Effort.options.join(', ')}, so "${clip(text, 60)}" has no effect.`);
  return data;
}

function readMaxTurns(text: string, warn: Warn): number | undefined {
  const { data } = Count.safeParse(Number(text));
  if (text && !data) warn(`maxTurns must be a whole number, 1 or more, so "${clip(text, 60)}" has no effect.`);
  return data;
}

function readMode(text: string, warn: Warn): PermissionMode | undefined {
  const word = text.toLowerCase().replace(/[\s_-]/g, '');
  if (word === 'auto') warn('Muster has no permissionMode auto, so it keeps the mode of its parent or team.');
  if (['', 'inherit', 'auto'].includes(word)) return undefined;
  const mode = word === 'manual' ? 'default' : PermissionMode.options.find((one) => one.toLowerCase() === word);
  if (mode) return mode;
  throw new Unreadable(`permissionMode "${clip(text, 60)}" is not one of ${PermissionMode.options.join(', ')}`);
}
