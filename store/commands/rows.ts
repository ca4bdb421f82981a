import { and, eq, type SQL, sql } from 'drizzle-orm';
import type { BackgroundCommand } from '../../schema/agents/command.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { cleanText } from '../../schema/basics/text.ts';
import { type AgentRow, agents, type CommandRow, commands } from '../../schema/tables/index.ts';
import { selectAgents } from '../agents/rows.ts';
import { unpark } from '../agents/transitions.ts';
import { findRow } from '../database/queries.ts';
import { notePossibleWakeUp } from '../guards/wake-ups.ts';
import { addToInbox } from '../mail/add-to-inbox.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const named = (agentId: number, name: string): SQL | undefined =>
  and(eq(commands.agentId, agentId), eq(commands.name, cleanText(name)));
const runningFor = (agent: AgentRow): SQL | undefined => and(eq(commands.agentId, agent.id), commands.running);

/** Records a background command before it starts, pins the agent to its worker, and returns the command's name. */
export async function registerCommand(tx: TeamTx, agent: AgentRow, worker: string, command: string): Promise<string> {
  const name = `command-${(await tx.db.$count(commands, eq(commands.agentId, agent.id))) + 1}`;
  await tx.insert(commands).values({ agentId: agent.id, teamId: tx.team.id, name, command, worker, running: true });
  tx.updateAgent(agent, { pinned: true, home: worker });
  notePossibleWakeUp(tx, agent);
  return name;
}

export async function findCommand(tx: TeamTx, agent: AgentRow, name: string): Promise<CommandRow | undefined> {
  return findRow(tx.db, commands, named(agent.id, name));
}

export async function runningCommands(tx: TeamTx, agent: AgentRow): Promise<CommandRow[]> {
  return agent.pinned ? tx.db.select().from(commands).where(runningFor(agent)) : [];
}

export const commandView = (agent: string, { name, command, running }: CommandRow): BackgroundCommand => ({
  agent,
  name,
  command,
  running,
});

/** By agent, and then in the order that they were started. */
export function listCommands(db: Reader, teamId: string): Promise<BackgroundCommand[]> {
  return db
    .select({ agent: agents.name, name: commands.name, command: commands.command, running: commands.running })
    .from(commands)
    .innerJoin(agents, eq(agents.id, commands.agentId))
    .where(eq(commands.teamId, teamId))
    .orderBy(commands.agentId, sql`length(${commands.name})`, commands.name);
}

export async function setReminded(tx: TeamTx, agent: AgentRow, name: string, reminded: boolean): Promise<void> {
  await tx.update(commands).set({ reminded }).where(named(agent.id, name));
}

export function commandsOn(db: Reader, worker: string): Promise<Pick<CommandRow, 'teamId' | 'agentId' | 'name'>[]> {
  return db
    .select({ teamId: commands.teamId, agentId: commands.agentId, name: commands.name })
    .from(commands)
    .where(and(eq(commands.worker, worker), commands.running));
}

/** Marks a command as over without telling its agent. False when it was over already. */
async function closeCommand(tx: TeamTx, agentId: number, name: string, report: string): Promise<boolean> {
  const closed = await tx
    .update(commands)
    .set({ running: false, report })
    .where(and(named(agentId, name), commands.running))
    .returning({ name: commands.name });
  return closed.length > 0;
}

/** A command's end comes to its agent as mail. */
export async function finishCommand(tx: TeamTx, agentId: number, name: string, report: string): Promise<void> {
  const [agent] = await selectAgents(tx, eq(agents.id, agentId));
  if (agent && (await closeCommand(tx, agentId, name, report))) await mailReport(tx, agent, name, report);
}

async function mailReport(tx: TeamTx, agent: AgentRow, name: string, report: string): Promise<void> {
  await addToInbox(tx, agent, { type: 'command_result', sender: name, content: report });
  unpark(tx, agent, 'output');
}

/** Has its worker end a command, without telling its agent. False when it was over already. */
export async function stopCommand(tx: TeamTx, agent: AgentRow, name: string, report: string): Promise<boolean> {
  if (!(await closeCommand(tx, agent.id, name, report))) return false;
  tx.signals.push(['workers', { type: 'command-stopped', agentId: agent.id, name }]);
  return true;
}

/** Someone outside stops a command, and its agent hears who. Stopping one that is over changes nothing. */
export async function stopCommandOnRequest(tx: TeamTx, agent: AgentRow, name: string, by: string): Promise<CommandRow> {
  const command = await findCommand(tx, agent, name);
  if (!command) throw new MusterError('not_found', `${agent.name} has no background command "${name}".`);
  const report = `${name} was stopped by ${by}.`;
  if (await stopCommand(tx, agent, name, report)) await mailReport(tx, agent, name, report);
  return { ...command, running: false };
}

export const COMMAND_LOST = 'The command was lost with its worker, and its outcome is unknown. It was not run again.';

export async function loseCommands(tx: TeamTx, agent: AgentRow): Promise<void> {
  for (const { name } of await runningCommands(tx, agent)) await finishCommand(tx, agent.id, name, COMMAND_LOST);
  unpin(tx, agent);
}

export async function closeAllCommands(tx: TeamTx, agent: AgentRow): Promise<void> {
  if (!agent.pinned) return;
  await tx.update(commands).set({ running: false, report: 'Stopped with its agent.' }).where(runningFor(agent));
  unpin(tx, agent);
}

/** Its commands are over and their files checkpointed, so any worker may run it again. */
export function unpin(tx: TeamTx, agent: AgentRow): void {
  tx.updateAgent(agent, { pinned: false });
}
