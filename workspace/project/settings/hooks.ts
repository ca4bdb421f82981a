import { z } from 'zod';
import { Argument, RequiredArgument } from '../../../schema/basics/fields.ts';
import { shellQuote } from '../../../schema/basics/shell-quote.ts';
import { clip, listSome } from '../../../schema/basics/text.ts';
import { LEAD_TYPE } from '../../../schema/project/agent-types.ts';
import { HOOK_EVENTS, HOOK_LIMITS, type Hook, type HookEvent } from '../../../schema/project/hook.ts';
import { ToolRule } from '../../../schema/project/tool-rule.ts';
import { isCommentField } from '../formats/loose-json.ts';
import { readOrWarn, type Warn } from '../warnings.ts';

/** Each wrong entry costs an error and a warning, and a file can hold very many. */
const MOST_ENTRIES = 10 * HOOK_LIMITS.hooks;

const TOOL_NAMES: string[] = [...LEAD_TYPE.tools, 'Task'];

const Events = z.record(z.string(), z.unknown());
const Group = z.looseObject({
  matcher: z.union([z.string(), z.array(z.string())]).nullish(),
  hooks: z.unknown().optional(),
});
const Kind = z.object({ type: z.string().default('command') });
const CommandHook = z.looseObject({
  command: RequiredArgument,
  args: z.array(Argument).nullish(),
  timeout: z.coerce.number().positive().max(HOOK_LIMITS.maxTimeoutSeconds).nullish(),
  if: ToolRule.nullish(),
  async: z.boolean().nullish(),
});

/** Beside the fields of a group and of a hook, those that only describe one. */
const KNOWN_FIELDS = [Group, Kind, CommandHook]
  .flatMap(({ shape }) => Object.keys(shape))
  .concat('name', 'id', 'description', 'statusMessage');

/** The `hooks` of one settings file. What cannot be run is left out with a warning, and the rest still counts. */
export function parseHooks(value: unknown, warn: Warn): Hook[] {
  let entries = 0;
  const [otherEvents, otherFields] = [new Set<string>(), new Set<string>()];
  const noteFields = (entry: unknown): void => {
    for (const name of Object.keys(Events.safeParse(entry).data ?? {}))
      if (!KNOWN_FIELDS.includes(name) && !isCommentField(name)) otherFields.add(clip(name, 60));
  };
  const leaveOut = (what: string, read: () => Hook[]): Hook[] =>
    ++entries > MOST_ENTRIES ? [] : readOrWarn(warn, `${what} left out`, read);
  const parsed = leaveOut('Its hooks are', () =>
    Object.entries(Events.parse(value ?? {})).flatMap(([name, groups]) => {
      const event = HOOK_EVENTS.find((known) => known.toLowerCase() === name.toLowerCase());
      if (!event && listOf(groups).length > 0 && !isCommentField(name)) otherEvents.add(clip(name, 60));
      if (!event) return [];
      return listOf(groups).flatMap((group) =>
        leaveOut(`A ${event} hook is`, () => {
          // People often write a hook where its group should stand.
          const { matcher, hooks = group } = Group.parse(withCommand(group));
          const pattern = patternOf(listOf(matcher).join('|').trim());
          if (hooks !== group) noteFields(group);
          return listOf(hooks).flatMap((hook) =>
            leaveOut(`A ${event} hook is`, () => {
              const read = readHook(event, pattern, withCommand(hook));
              noteFields(hook);
              return [read];
            }),
          );
        }),
      );
    }),
  );
  if (entries > MOST_ENTRIES) warn(`Only its first ${MOST_ENTRIES} hooks and groups of hooks are read.`);
  if (otherEvents.size > 0) warn(`Muster does not run hooks for ${listSome([...otherEvents])}.`);
  if (otherFields.size > 0) warn(`These fields of hooks have no effect: ${listSome([...otherFields])}.`);
  const unmatched = [...new Set(parsed.flatMap(unknownToolsOf))];
  if (unmatched.length > 0)
    warn(`Some hooks never run, since no tool has the name in their matcher: ${listSome(unmatched, 10)}.`);
  const [first, ...more] = parsed.filter(({ onlyObserves }) => onlyObserves);
  if (first) {
    const others = more.length > 0 ? ` The same goes for ${more.length} more.` : '';
    warn(
      `The ${first.event} hook "${clip(first.command, 60)}" is async, but Muster waits for it to end. It blocks nothing.${others}`,
    );
  }
  return parsed;
}

const listOf = (value: unknown): unknown[] => [value ?? []].flat();
const withCommand = (value: unknown): unknown => (typeof value === 'string' ? { command: value } : value);

/** Plain names are compared whole. Anything else is a regular expression already. */
function patternOf(matcher: string): string | null {
  if (matcher === '' || matcher === '*') return null;
  if (/^[A-Z]\w*\([^?|)]*[ :/][^|]*\)$/.test(matcher))
    throw new Error(
      `its matcher is compared with a tool's name alone. Put a rule such as ${clip(matcher, 60)} in "if".`,
    );
  return new RegExp(
    /^[\w\s|,-]+$/.test(matcher)
      ? `^(${matcher
          .split(/[|,]/)
          .map((name) => name.trim())
          .join('|')})$`
      : matcher,
  ).source;
}

/** The plain names in a tool hook's matcher, if none of them is a tool's. Letter case counts. */
function unknownToolsOf({ event, matcher }: Hook): string[] {
  const names = /^\^\(([\w\s|-]+)\)\$$/.exec(matcher ?? '')?.[1]?.split('|') ?? [];
  const isTool = (name: string): boolean => TOOL_NAMES.includes(name) || /^mcp__.+__./.test(name);
  return isToolEvent(event) && !names.some(isTool) ? names.map((name) => clip(name, 60)) : [];
}

const isToolEvent = (event: HookEvent): boolean => event === 'PreToolUse' || event === 'PostToolUse';

function readHook(event: HookEvent, matcher: string | null, value: unknown): Hook {
  const { type } = Kind.parse(value);
  if (type !== 'command') throw new Error(`its type is "${clip(type, 60)}", and Muster runs only command hooks.`);
  const hook = CommandHook.parse(value);
  if (hook.if && !isToolEvent(event)) throw new Error('"if" is only for PreToolUse and PostToolUse.');
  const usualSeconds = event === 'UserPromptSubmit' ? HOOK_LIMITS.promptTimeoutSeconds : HOOK_LIMITS.timeoutSeconds;
  return {
    event,
    matcher,
    condition: hook.if ?? null,
    command: hook.args ? [hook.command, ...hook.args].map(asWord).join(' ') : hook.command,
    timeoutMs: Math.ceil((hook.timeout ?? usualSeconds) * 1_000),
    onlyObserves: hook.async ?? false,
  };
}

/** With `args`, no text has a meaning to the shell, except the name of the project's folder. */
function asWord(text: string): string {
  return text
    .split(/\$\{CLAUDE_PROJECT_DIR\}|\$CLAUDE_PROJECT_DIR\b/)
    .map(shellQuote)
    .join('"$CLAUDE_PROJECT_DIR"');
}
