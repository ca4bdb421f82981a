import { InvalidArgumentError } from 'commander';
import type { TeamEvent } from '../../schema/api/events.ts';
import type { Team } from '../../schema/teams/team.ts';
import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import { findDaemon } from '../connection/connect.ts';
import { DaemonClient, isRefusal } from '../connection/daemon-client.ts';
import { canRunAgents } from '../connection/runnable.ts';
import { answerApprovals, type WatchedTeam } from '../run/answer-approvals.ts';
import { canAsk } from '../terminal/input.ts';
import { isTerminal, note, painterFor, printable, printJson, warn } from '../terminal/output.ts';
import { interruption } from '../terminal/signals.ts';
import { summaryOf } from '../views/outcome.ts';
import { type Detail, progressLine } from '../views/progress.ts';
import { readRemedies } from '../views/remedies.ts';

interface WatchOptions {
  after?: number;
  follow?: boolean;
  verbose?: boolean;
  json?: boolean;
}

export function addWatchCommand(program: Command): void {
  program
    .command('watch <team>')
    .description('follow a team to its end; Ctrl-C leaves it as it is')
    .option('--after <seq>', 'start after this event (default: now in a terminal, else the beginning)', parseSeq)
    .option('-f, --follow', 'go on watching when the team has ended')
    .option('--verbose', 'show every tool call, its result, and all mail')
    .jsonOption('print each event as a line of JSON')
    .examples('muster watch nightly', 'muster watch nightly > nightly.log', 'muster watch nightly --json | jq .type')
    .action(watch);
}

function parseSeq(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give an event's seq, or 0.");
  return Number(text);
}

const hasEnded = ({ status }: Team): boolean => ['completed', 'stalled', 'failed', 'stopped'].includes(status);

async function watch(name: string, options: WatchOptions): Promise<void> {
  const config = readConfig(process.env);
  // A daemon with no worker would hold the data directory while nothing moves, so it serves only to read a history.
  const canMove = canRunAgents(config) || (await findDaemon(config)) !== null;
  const daemon = await DaemonClient.open(config, canMove ? 'agents' : 'records');
  const signal = interruption();
  try {
    const team = await daemon.call('getTeam', { team: name });
    if (!canMove && !config.cluster && (options.follow || !hasEnded(team)))
      throw new Error(`No daemon is running, and without a model key this command cannot run team ${name} itself.`);
    const isLive = !options.json && isTerminal(process.stdout) && isTerminal(process.stderr);
    const tree = isLive ? await (await import('../tree/live.ts')).LiveTree.open(daemon, team) : null;
    let last: Team | undefined;
    try {
      last = await follow({ daemon, team: name, tree, signal }, team, options);
    } finally {
      await tree?.close(last);
    }
    if (!last) return;
    if (!options.json) console.log(printable([summaryOf(last), last.reason].filter(Boolean).join('\n')));
    if (!options.json) for (const remedy of await readRemedies(daemon, last)) console.log(remedy);
    process.exitCode = last.status === 'completed' ? 0 : 1;
  } finally {
    await daemon.close();
  }
}

/** The team at its end, or nothing when the signal aborts first. */
async function follow(watched: WatchedTeam, start: Team, options: WatchOptions): Promise<Team | undefined> {
  const { daemon, team, tree, signal } = watched;
  const after = Math.min(options.after ?? (tree ? start.lastSeq : 0), start.lastSeq);
  const print = printerFor(options, tree !== null);
  const ask = askerFor(watched);
  let latest = start;
  const isOver = (seq: number): boolean => !options.follow && hasEnded(latest) && seq >= latest.lastSeq;
  try {
    if (isOver(after)) return latest;
    if (start.status === 'running' && start.reason && after === start.lastSeq) warn(printable(start.reason));
    await ask();
    for await (const frame of daemon.stream(team, { after, signal })) {
      if (frame.type === 'agent.delta') continue;
      if (frame.type !== 'event.withheld') {
        tree?.apply(frame);
        print(frame);
      }
      const isNews = frame.seq > latest.lastSeq && frame.type === 'team.status';
      if (isNews) latest = await daemon.call('getTeam', { team, signal });
      if (isOver(frame.seq)) return latest;
      if (frame.type === 'approval.requested') await ask();
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return undefined;
}

function printerFor({ json, verbose }: WatchOptions, isLive: boolean): (event: TeamEvent) => void {
  if (json) return (event) => printJson(event, 0);
  const detail: Detail = verbose ? 'verbose' : isLive ? 'brief' : 'normal';
  const paint = painterFor(process.stdout);
  return (event) => {
    const line = progressLine(event, detail, paint);
    if (line) (isLive ? note : console.log)(line);
  };
}

/** A watcher asks only a person who is there, and never refuses for them. Its token may not be one that can answer. */
function askerFor(watched: WatchedTeam): () => Promise<void> {
  let mayAnswer = watched.tree !== null && canAsk();
  return async () => {
    if (!mayAnswer) return;
    await answerApprovals(watched, false).catch((error: unknown) => {
      if (!isRefusal(error, 'forbidden')) throw error;
      warn(`${printable(error.message)} Approvals are left to someone else.`);
      mayAnswer = false;
    });
  };
}
