import { clip, counted, tailOf } from '../../schema/basics/text.ts';
import { describeFile, totalsOf, visibleName } from '../../schema/teams/diff-text.ts';
import type { Finding } from '../../schema/teams/finding.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import type { ChangedFile, Merge } from '../../schema/teams/merge.ts';
import { mendedBy } from '../../schema/teams/merge-text.ts';
import type { Report } from '../../schema/teams/report.ts';
import { describeVerdict, reviewNotes } from '../../schema/teams/review-text.ts';
import type { TimeSpent } from '../../schema/teams/run.ts';
import { sharesOf } from '../../schema/teams/run-text.ts';

import { block, code, plain } from './escape.ts';

export type Facts = Omit<Report, 'markdown'>;

const LISTED_FILES = 100;

const section = (title: string, items: string[]): string[] =>
  items.length === 0 ? [] : [`## ${title}`, items.map((item) => `- ${item}`).join('\n')];
const author = ({ agent, taskId }: Merge): string =>
  taskId === null ? plain(agent) : `task ${taskId}, ${plain(agent)}`;
export const dollars = (usd: number): string => `$${usd.toFixed(usd < 1 ? 4 : 2)}`;

export function reportMarkdown(facts: Facts): string {
  return `# ${plain(facts.team.name)}: ${facts.team.status}\n\n${reportBody(facts)}`;
}

/** The report without its title, as a pull request has it. */
export function reportBody(facts: Facts): string {
  const { team, landed, files, shelved, tasks, agents, needsAttention } = facts;
  const { usage } = team;
  const open = tasks.filter(({ status }) => status === 'pending' || status === 'in_progress');
  return `${[
    `Branch ${code(team.branch)} at ${code(team.head.slice(0, 12))}${team.published ? '' : ' (not published)'}. ${verification(facts)}`,
    ...baseOf(team),
    ...(team.result ? [block(clip(team.result, 20_000))] : []),
    ...section(
      'Needs attention',
      needsAttention.map((item) => plain(item, 1_500)),
    ),
    ...section(
      'Flagged',
      landed.flatMap((merge) =>
        describeFlags(merge.flags).map((flag) => `${plain(merge.subject)} (${author(merge)}) ${plain(flag, 1_500)}`),
      ),
    ),
    ...section('Review', reviews(facts)),
    ...section('Findings', facts.findings.map(finding)),
    ...section('Landed', landed.map(landing)),
    ...section(
      'Reverted',
      tasks.filter(({ reverted }) => reverted).map(({ id, subject }) => `Task ${id}, ${plain(subject)}`),
    ),
    ...section('Files', [
      ...files.slice(0, LISTED_FILES).map(changedFile),
      ...(files.length > LISTED_FILES ? [`and ${files.length - LISTED_FILES} more. ${inAll(files)}`] : []),
    ]),
    ...section('Failed', failures(facts)),
    ...section('Came back, and landed later', setbacks(facts, { isMended: true })),
    ...section(
      'Open tasks',
      open.map(({ id, subject, status }) => `Task ${id}, ${plain(subject)}: ${plain(status)}`),
    ),
    ...section(
      'Shelved work',
      shelved.map(({ ref, reason }) => `${code(ref)}: ${plain(reason)}`),
    ),
    ...(facts.time?.elapsedMs ? ['## Time', whereTimeWent(facts.time)] : []),
    '## Cost',
    `${dollars(team.costUsd)} for ${counted(team.turns, 'model turn')} by ${counted(agents.length, 'agent')}. Tokens: ${usage.inputTokens} in, ${usage.cacheReadInputTokens} read from the cache, ${usage.cacheCreationInputTokens} written to it, ${usage.outputTokens} out.`,
  ].join('\n\n')}\n`;
}

function changedFile(file: ChangedFile): string {
  const { path, oldPath, additions, deletions } = file;
  const notes = [
    ...(oldPath === null ? [] : [`renamed from ${code(visibleName(oldPath))}`]),
    ...describeFile(file),
    ...(additions === null ? ['binary'] : []),
  ];
  const counts = additions !== null && `+${additions} −${deletions}`;
  return [code(visibleName(path)), counts, notes.length > 0 && `(${notes.join(', ')})`].filter(Boolean).join(' ');
}

function inAll(files: ChangedFile[]): string {
  const { additions, deletions } = totalsOf(files);
  return `In all, +${additions} −${deletions}`;
}

function whereTimeWent(time: TimeSpent): string {
  const parts = sharesOf(time).map(({ part, ms, share }) => `${part} ${duration(ms)} (${Math.round(share * 100)}%)`);
  const queued = time.queuedMs > 0 ? ` Added up, commands waited ${duration(time.queuedMs)} for a core.` : '';
  return `${duration(time.elapsedMs)}: ${parts.join(', ')}.${queued}`;
}

function duration(ms: number): string {
  const minutes = ms / 60_000;
  if (minutes < 2) return `${(ms / 1_000).toFixed(1)} s`;
  return minutes < 120 ? `${minutes.toFixed(1)} min` : `${(minutes / 60).toFixed(1)} h`;
}

function verification({ verification }: Facts): string {
  if (verification === null) return 'The team has no verify command, so Muster has tested nothing.';
  const { command, passed, output, check } = verification;
  if (passed === null) return `${code(command)} has not run on this commit.`;
  if (passed) return `${code(command)} passes on this commit.`;
  const how = check?.outcome === 'could_not_run' ? 'could not run' : 'fails';
  const details = check ? `${check.failures}\n[check ${check.id}: ${check.reason}]` : lastLines(output, 3_000);
  return `${code(command)} **${how}** on this commit:\n\n${block(details)}`;
}

function baseOf({ baseCheck, baseCheckReason }: Facts['team']): string[] {
  if (baseCheck !== 'failed' && baseCheck !== 'could_not_run') return [];
  const how = baseCheck === 'failed' ? 'failed' : 'could not run';
  return [`The checks ${how} on the commit that the team started from: ${plain(baseCheckReason ?? '')}`];
}

function finding({ file, line, branch, summary, failureScenario, agent, ...about }: Finding): string {
  const place = code(`${branch ? `${branch}:` : ''}${file}${line === null ? '' : `:${line}`}`);
  const labels = [about.severity, about.category, about.verdict?.toLowerCase(), about.outcome, `by ${agent}`];
  return `${place} (${plain(labels.filter(Boolean).join(', '))}): ${plain(summary, 1_000)}\n  - How it fails: ${plain(failureScenario, 1_000)}`;
}

const wasSentBack = ({ review }: Merge): boolean => review?.verdict === 'changes_requested';

function reviews({ landed, rejected }: Facts): string[] {
  const judged = [...landed, ...rejected.filter(wasSentBack)].sort((one, other) => Number(one.id) - Number(other.id));
  return judged.flatMap((merge) => {
    if (!merge.review) return [];
    const notes = reviewNotes(merge.review).map((note) => `\n  - ${plain(note, 1_000)}`);
    return `${plain(merge.subject)} (${author(merge)}): ${plain(describeVerdict(merge.review))}${notes.join('')}`;
  });
}

function landing(merge: Merge): string {
  const what =
    merge.commit === null
      ? 'already on the branch'
      : `${code(merge.commit.slice(0, 12))}, ${merge.verified ? 'verified' : 'not verified'}`;
  return `${plain(merge.subject)} (${author(merge)}): ${what}`;
}

/** A command says at its end how it went. Whole lines, unless the last alone is too long. */
function lastLines(output: string, length: number): string {
  const text = output.trim();
  return text.length <= length ? text : `… ${tailOf(text, length).replace(/^.*\n/, '')}`;
}

/** Merges that conflicted or failed. What a review sent back is listed with the reviews. */
function setbacks({ rejected, landed }: Facts, { isMended }: { isMended: boolean }): string[] {
  return rejected
    .filter((merge) => !wasSentBack(merge) && (mendedBy(merge, landed) !== undefined) === isMended)
    .map((merge) => `Landing of ${plain(merge.subject)} (${author(merge)}): ${plain(merge.reason ?? '')}`);
}

function failures(facts: Facts): string[] {
  const { tasks, agents } = facts;
  return [
    ...tasks
      .filter(({ status }) => status === 'failed')
      .map(({ id, subject, result }) => `Task ${id}, ${plain(subject)}: ${plain(result ?? 'no reason given')}`),
    ...agents
      .filter(({ status }) => status === 'failed')
      .map(({ name, error }) => `Agent ${plain(name)}: ${plain(error ?? '')}`),
    ...setbacks(facts, { isMended: false }),
  ];
}
