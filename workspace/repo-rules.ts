import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { invalidInput, MusterError } from '../schema/errors.ts';
import { HOOK_LIMITS } from '../schema/hook.ts';
import { type RepoRules, ToolRules } from '../schema/tool-rule.ts';
import type { Git } from './git.ts';
import { parseHooks } from './repo-hooks.ts';

const FILES = ['.claude/settings.json', '.claude/settings.local.json'];
const MAX_BYTES = 1024 * 1024;
const MOST_WARNINGS = 20;

const Settings = z.object({
  permissions: z
    .object({ allow: z.array(z.string()).nullish(), ask: ToolRules.nullish(), deny: ToolRules.nullish() })
    .nullish(),
  hooks: z.unknown().optional(),
  disableAllHooks: z.unknown().optional(),
});

/**
 * The permission rules and hooks that a commit of the source holds. A file that cannot be understood is refused, since going
 * on without it would drop its deny rules.
 */
export async function readRepoRules(git: Git, commit: string): Promise<RepoRules> {
  const rules: RepoRules = { allow: [], ask: [], deny: [], hooks: [], warnings: [] };
  let areHooksOff = false;
  for (const file of FILES) {
    const text = await readBlob(git, commit, file);
    const { permissions, hooks, disableAllHooks } = parseSettings(file, text);
    const { allow, ask, deny } = permissions ?? {};
    rules.allow.push(...(allow ?? []));
    rules.ask.push(...(ask ?? []));
    rules.deny.push(...(deny ?? []));
    const warn = (message: string): unknown => rules.warnings.push({ file, message });
    rules.hooks = [...rules.hooks, ...parseHooks(hooks, warn)];
    if (rules.hooks.splice(HOOK_LIMITS.hooks).length > 0) warn(`Only the first ${HOOK_LIMITS.hooks} hooks run.`);
    if (typeof disableAllHooks === 'boolean') areHooksOff = disableAllHooks;
  }
  return { ...rules, hooks: areHooksOff ? [] : rules.hooks, warnings: rules.warnings.slice(0, MOST_WARNINGS) };
}

const unreadable = (file: string, why: string): MusterError =>
  new MusterError('invalid_repo', `The permission rules in ${file} cannot be read: ${why}.`);

/** Empty when there is no such file. Git follows links here, but only within the commit. */
async function readBlob(git: Git, commit: string, file: string): Promise<string> {
  const { stdout, truncated } = await git.attempt(['cat-file', '--batch', '--follow-symlinks'], {
    stdin: `${commit}:${file}\n`,
    maxBytes: MAX_BYTES,
  });
  if (truncated) throw unreadable(file, `it is over ${MAX_BYTES} bytes`);
  const headerEnd = stdout.indexOf('\n');
  const header = stdout.toString('utf8', 0, headerEnd);
  if (/ missing$|^(notdir|dangling) /.test(header)) return '';
  if (!/ blob \d+$/.test(header)) throw unreadable(file, 'it is not a file of the repository');
  const bytes = stdout.subarray(headerEnd + 1, -1);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

/** Comments and trailing commas are forgiven. */
function parseSettings(file: string, text: string): z.infer<typeof Settings> {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [mistake] = errors;
  if (mistake)
    throw unreadable(
      file,
      `${printParseErrorCode(mistake.error)} on line ${text.slice(0, mistake.offset).split('\n').length}`,
    );
  const { data, error } = Settings.safeParse(value ?? {});
  if (error) throw unreadable(file, invalidInput(error).message);
  return data;
}
