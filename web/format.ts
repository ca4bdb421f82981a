import type { Usage } from '../client/index.ts';

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

export const compact = (count: number): string => COMPACT.format(count);
export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 3 : 2)}`;
export const percent = (share: number | null): string => (share === null ? '–' : `${Math.round(share * 100)}%`);
export const shortCommit = (commit: string): string => commit.slice(0, 8);
export const inWords = (name: string): string => name.replaceAll('_', ' ');
export const asJson = (value: unknown): string => JSON.stringify(value, null, 2);

/** The time of day, with the date unless it is today's. */
export function moment(at: string | number): string {
  const date = new Date(at);
  return (date.toDateString() === new Date().toDateString() ? CLOCK : DAY).format(date);
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1_000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3_600)];
  const pair = (large: string, rest: number, unit: string): string => (rest ? `${large} ${rest}${unit}` : large);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return pair(`${minutes}m`, seconds % 60, 's');
  return hours < 48 ? pair(`${hours}h`, minutes % 60, 'm') : pair(`${Math.floor(hours / 24)}d`, hours % 24, 'h');
}

export const promptTokens = (usage: Usage): number =>
  usage.inputTokens + usage.cacheReadInputTokens + usage.cacheCreationInputTokens;

/** The share of prompt tokens that were read from the cache. */
export const cacheHitRate = (usage: Usage): number | null =>
  promptTokens(usage) === 0 ? null : usage.cacheReadInputTokens / promptTokens(usage);
