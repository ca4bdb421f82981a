// Readers of one flag's text, which commander calls.
import { InvalidArgumentError } from 'commander';
import { TeamSettings } from '../../schema/teams/team-settings.ts';

export function parseDuration(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(text) ?? [];
  const ms = Number(amount) * ({ ms: 1, s: 1_000, m: 60_000, h: 3_600_000 }[unit] ?? 0);
  if (!(ms >= 1 && ms < 2 ** 31))
    throw new InvalidArgumentError('Give a duration such as 90s, 30m or 8h, of at most 24 days.');
  return Math.round(ms);
}

export function parseVerifyTimeout(text: string): number {
  const ms = parseDuration(text);
  if (!TeamSettings.shape.verifyTimeoutMs.safeParse(ms).success) throw new InvalidArgumentError('Give at most 24h.');
  return ms;
}

export function addVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Give NAME=VALUE, such as NODE_ENV=test.');
  return { ...earlier, [name]: value };
}

export function parseAmount(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(text))
    throw new InvalidArgumentError('Give an amount in dollars, such as 5 or 0.50.');
  return Number(text);
}

/** At commas, except for those inside braces or after a backslash. */
function splitGlobs(list: string): string[] {
  const globs = [''];
  let depth = 0;
  for (const piece of list.match(/\\?./gs) ?? []) {
    if (piece === '{') depth += 1;
    if (piece === '}' && depth > 0) depth -= 1;
    if (piece === ',' && depth === 0) globs.push('');
    else globs[globs.length - 1] += piece;
  }
  return globs.map((glob) => glob.trim());
}

export const addGlobs = (globs: string, earlier: string[] = []): string[] => [...earlier, ...splitGlobs(globs)];
