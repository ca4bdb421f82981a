import type { Agent } from '../../schema/agents/agent.ts';
import type { BackgroundCommand } from '../../schema/agents/command.ts';
import { gravestOutage } from '../../schema/agents/outage.ts';
import { counted, firstLine } from '../../schema/basics/text.ts';
import type { Approval } from '../../schema/teams/approval.ts';
import type { Shelf } from '../../schema/teams/merge.ts';
import type { Task } from '../../schema/teams/task.ts';
import type { Team } from '../../schema/teams/team.ts';
import type { Command } from '../command.ts';
import { type DaemonClient, isRefusal, withDaemon } from '../connection/daemon-client.ts';
import { duration } from '../terminal/format.ts';
import { entry, type Json, oneLine, type Paint, painterFor, printable, printJson } from '../terminal/output.ts';
import { Board } from '../tree/board.ts';
import { describeApproval } from '../views/approvals.ts';
import { gateWarnings, whereTheWorkIs } from '../views/outcome.ts';
import { remediesFor } from '../views/remedies.ts';

export function addStatusCommand(program: Command): void {
  program
    .command('status <team>')
    .description("show a team's agents and tasks, its cost, and what it waits for")
    .jsonOption('print JSON: the team, with agents, tasks, merges, runs and pending approvals')
    .examples('muster status nightly', 'muster status nightly --json | jq .costUsd')
    .action(status);
}

async function status(name: string, { json }: Json): Promise<void> {
  const { team, merges, shelved, url, ...lists } = await withDaemon(async (daemon) => {
    const merges = await daemon.list('listMerges', { team: name });
    const team = await daemon.call('getTeam', { team: name });
    return {
      merges,
      team,
      url: daemon.client.url,
      shelved: await shelvesOf(daemon, team),
      agents: await daemon.list('listAgents', { team: name }),
      tasks: await daemon.list('listTasks', { team: name }),
      commands: await daemon.list('listCommands', { team: name }),
      runs: await daemon.list('listRuns', { team: name }),
      approvals: await daemon.list('listApprovals', { team: name, query: { status: 'pending' } }),
    };
  });
  if (json) return printJson({ ...team, ...lists, merges, ...(team.status === 'stopped' && { shelved }) });
  const { drawTree } = await import('../tree/draw.ts');
  const paint = painterFor(process.stdout);
  const canvas = { columns: process.stdout.columns || Number.POSITIVE_INFINITY, rows: Number.POSITIVE_INFINITY, paint };
  const running = lists.commands.filter((command) => command.running);
  const agents = lists.agents.map((agent) => withCommandTexts(agent, running));
  const tree = drawTree(new Board(team, agents, lists.tasks, lists.runs), canvas);
  const warnings = gateWarnings(team, merges).map((warning) => paint('yellow', warning));
  console.log(
    [
      [...tree, ...warnings].join('\n'),
      ...commandParagraphs(team, running),
      ...paragraphsOn(team, lists, paint),
      ...shelfParagraphs(shelved, `${url}/git/${team.name}`),
    ].join('\n\n'),
  );
}

const textOf = ({ command }: BackgroundCommand): string => oneLine(firstLine(command, 200));

function withCommandTexts(agent: Agent, running: BackgroundCommand[]): Agent {
  if (agent.waitingOn !== 'background' && agent.waitingOn !== 'output') return agent;
  const awaited = (agent.waitingFor ?? '').split(', ').map((name) => {
    const command = running.find((command) => command.agent === agent.name && command.name === name);
    return command ? `${name} (${textOf(command)})` : name;
  });
  return { ...agent, waitingFor: awaited.join(', ') };
}

function commandParagraphs({ name }: Team, running: BackgroundCommand[]): string[] {
  if (running.length === 0) return [];
  const lines = running.map((command) => `  ${command.agent} ${command.name}: ${textOf(command)}`);
  return [
    ['Running in the background:', ...lines, `Stop one with: muster stop ${name} AGENT --command NAME`].join('\n'),
  ];
}

function paragraphsOn(
  team: Team,
  { agents, tasks, approvals }: { agents: Agent[]; tasks: Task[]; approvals: Approval[] },
  paint: Paint,
): string[] {
  const advice =
    approvals.length > 0
      ? `${counted(approvals.length, 'approval')} pending: muster approve ${team.name} ID`
      : remediesFor(team, { agents, tasks }).join('\n');
  const cause = team.status === 'waiting' ? gravestOutage(agents)?.message : team.reason;
  return [
    team.warnings.map(({ source, message }) => paint('yellow', oneLine(`${source}: ${message}`))).join('\n'),
    ...approvals.map((approval) => describeApproval(approval, team.name)),
    team.status === 'completed' ? printable(team.result ?? '').trim() : '',
    [whereTheWorkIs(team), deadlineAhead(team), printable(cause ?? ''), forgeTrouble(team), paint('yellow', advice)]
      .filter(Boolean)
      .join('\n'),
  ].filter(Boolean);
}

const forgeTrouble = ({ forgeError, reason }: Team): string =>
  forgeError === null || reason?.includes(forgeError) ? '' : printable(forgeError);

function deadlineAhead({ deadline, status }: Team): string {
  const leftMs = deadline === null || status === 'stopped' ? 0 : Date.parse(deadline) - Date.now();
  return leftMs > 0 ? `Its deadline is in ${duration(leftMs)}, at ${deadline}.` : '';
}

/** Only the report lists them, and a member's token may not read that. */
async function shelvesOf(daemon: DaemonClient, { name: team, status }: Team): Promise<Shelf[]> {
  if (status !== 'stopped') return [];
  try {
    return (await daemon.call('getReport', { team })).shelved;
  } catch (error) {
    if (isRefusal(error, 'forbidden')) return [];
    throw error;
  }
}

function shelfParagraphs(shelves: Shelf[], remote: string): string[] {
  if (shelves.length === 0) return [];
  const lines = shelves.map(({ agent, ref }) => `${agent}: ${ref}`);
  const fetch = `git fetch ${remote} 'refs/shelved/*:refs/shelved/*'`;
  const how = `Get them while "muster serve" runs, with the token as the password: ${fetch}`;
  return [`${entry('Changes that did not land are shelved:', lines)}\n${how}`];
}
