import { domainToASCII } from 'node:url';
import { EVERY_HOST, parseHostRule } from '../../schema/project/host-rule.ts';
import { ruleForUrl } from '../../workspace/network/host-rules.ts';
import type { Action, ExaminedCommand } from './action.ts';
import { allowMatcher, commandMatcher, exactPattern, matchesWildcards } from './command-patterns.ts';
import { globsOf, pathMatcher } from './path-patterns.ts';
import type { Rule } from './policy.ts';

const isEditRule = ({ tool }: Rule): boolean => tool === 'edit' || tool === 'write';

const matcherOf = (pattern: string, restricts: boolean, repo: string | null): ((path: string) => boolean) =>
  pathMatcher(globsOf(pattern, restricts, repo), restricts);

/** `Read` stands for every tool that reads files, and `Edit` for every tool that changes them. */
export function namesTool(rule: Rule, { tool, access }: Action): boolean {
  const names = [tool, ...(access.kind === 'mcp' ? access.names : [])];
  return names.some((name) => matchesWildcards(rule.tool, name.toLowerCase())) || rule.tool === access.kind;
}

/** Whether a deny or ask rule applies. In doubt it does. */
export function catches(rule: Rule, action: Action, repo: string | null): boolean {
  const { pattern } = rule;
  const { access, script } = action;
  if (pattern === null) return namesTool(rule, action);
  if (rule.tool === 'read' || isEditRule(rule)) {
    if ((isEditRule(rule) ? action.writes : action.reads).some(matcherOf(pattern, true, repo))) return true;
  }
  if (!namesTool(rule, action)) return false;
  if (matchesParameter(pattern, action.input)) return true;
  if (access.kind === 'url') return domainCatches(pattern, access.url);
  if (access.kind === 'command') {
    return [access.command.trim(), ...(script?.spellings ?? [])].some(commandMatcher(pattern));
  }
  // `Skill(deploy *)` speaks of a skill's arguments, and catches the skill with none too.
  if (access.kind === 'team')
    return [pattern, pattern.replace(/[ :]\*$/, '')].some((one) => matchesSubject(one, access.subject));
  return action.reads.some(matcherOf(pattern, true, repo));
}

/** `Agent(model:opus)`: a field of the input, and its value. */
function matchesParameter(pattern: string, input: unknown): boolean {
  const [, field = '', wanted = ''] = /^([\w-]+):(.+)$/s.exec(pattern) ?? [];
  const value = new Map(Object.entries(input ?? {})).get(field);
  return value !== undefined && typeof value !== 'object' && matchesWildcards(wanted.trim(), String(value));
}

/** `Agent(Explore, Plan)` lists several. */
function matchesSubject(pattern: string, subject: string | undefined): boolean {
  return (
    subject !== undefined &&
    pattern.split(',').some((one) => matchesWildcards(one.trim().toLowerCase(), subject.toLowerCase()))
  );
}

/** Whether allow rules cover a call. In doubt they do not. A command that `isFree` needs no rule of its own. */
export function covers(
  rules: Rule[],
  action: Action,
  repo: string | null,
  isFree: (command: ExaminedCommand) => boolean,
): boolean {
  const { access, script } = action;
  const own = rules.filter(
    (rule) => namesTool(rule, action) || (rule.pattern !== null && isEditRule(rule) && access.kind === 'edit'),
  );
  if (own.some(({ pattern }) => pattern === null)) return true;
  const patterns = own.map(({ pattern }) => pattern ?? '');
  if (access.kind === 'mcp') return false;
  if (access.kind === 'team') return patterns.some((pattern) => matchesSubject(pattern, access.subject));
  if (access.kind === 'url') return patterns.some((pattern) => domainCovers(pattern, access.url));
  if (access.kind !== 'command') {
    const matchers = patterns.map((pattern) => matcherOf(pattern, false, repo));
    return action.reads.length > 0 && action.reads.every((path) => matchers.some((matches) => matches(path)));
  }
  if (patterns.includes(exactPattern(access.command.trim()))) return true;
  if (!script?.isUnderstood || !script.inputStaysInside) return false;
  const isAllowed = allowMatcher(patterns);
  return script.commands.every((command) => isFree(command) || isAllowed(command));
}

const PREFIX = /^\s*domain\s*:/i;

/** Spelled as a URL spells its host. */
const domainOf = (pattern: string): string =>
  pattern
    .replace(PREFIX, '')
    .trim()
    .toLowerCase()
    .replace(/\.$/, '')
    .replace(/[^.:]+/g, (label) => (/\P{ASCII}/u.test(label) ? domainToASCII(label) : label));

/** After `domain:` stands what an entry of `allowedHosts` may be, and it means the same. */
function domainCovers(pattern: string, url: URL): boolean {
  const domain = domainOf(pattern);
  const rule = parseHostRule(domain);
  return PREFIX.test(pattern) && (domain === EVERY_HOST || (rule !== null && ruleForUrl([rule], url) !== undefined));
}

/** A deny or ask rule also holds with no `domain:`, with a star anywhere, or as a whole URL. */
function domainCatches(pattern: string, url: URL): boolean {
  const domain = domainOf(pattern);
  return (
    domainCovers(`domain:${domain}`, url) ||
    [url.hostname, url.origin, url.href.toLowerCase()].some((text) => matchesWildcards(domain, text))
  );
}
