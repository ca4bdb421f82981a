// What must hold after any faults at all, read from outside: the API, the user's repository, the disk, the processes.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { git } from '../support/git.ts';
import { ACP_FILES, ACP_LETTERS, ACP_WORKER } from './acp-worker.ts';
import { until } from './waiting.ts';
import { CHANGELOG, isConflict, lettersOf, SENDERS, SUBAGENT, scriptsOf, TASK_AGENTS } from './workload.ts';

const WORKERS = [...TASK_AGENTS, SUBAGENT];
const TASKS = [...TASK_AGENTS, ACP_WORKER].map((_, index) => `Task ${index + 1}`);
const blocksOf = (turns, type) => turns.flatMap(({ content }) => content).filter((block) => block.type === type);
const textOf = ({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text).join(''));
const lettersIn = (text) => text.match(/letter:[\w-]+:\d/g) ?? [];

/** Returns the team's violations, and how many of its commands were cut short. */
export async function checkTeam(rig, team) {
  const violations = [];
  const same = (invariant, what, actual, expected) => {
    if (!isDeepStrictEqual(actual, expected))
      violations.push(
        `${invariant}: ${team.name}, ${what}: ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`,
      );
  };
  const [state, agents, events, messages, tasks] = await Promise.all([
    team.get(),
    ...['/agents', '/events', '/messages', '/tasks'].map((path) => team.list(path)),
  ]);
  const turns = {};
  for (const { name } of agents) turns[name] = await team.list(`/agents/${name}/transcript`);
  const record = { rig, team, state, agents, events, messages, tasks, turns: (agent) => turns[agent] ?? [] };
  for (const check of [
    atRest,
    gaplessEvents,
    mailOnce,
    oneResultEach,
    commandsOnce,
    acpRecord,
    filesLanded,
    oneCommitEach,
  ])
    check(record, same);
  const cutShort = WORKERS.flatMap((agent) => callsOf(record.turns(agent))).filter(wasInterrupted).length;
  return { violations, cutShort };
}

function callsOf(turns) {
  const results = blocksOf(turns, 'tool_result');
  return blocksOf(turns, 'tool_use').map((call) => ({
    ...call,
    result: results.find(({ tool_use_id }) => tool_use_id === call.id),
  }));
}
const wasAcknowledged = ({ result }) => result !== undefined && !result.is_error;
const wasInterrupted = ({ name, result }) =>
  name === 'Bash' && result?.is_error && /outcome is unknown/.test(textOf(result));

const conflicted = ({ name, result }) => name === 'TaskUpdate' && result?.is_error && isConflict(textOf(result));

function atRest({ state, agents, tasks }, same) {
  same('at rest', `status (${state.reason})`, state.status, 'completed');
  same(
    'at rest',
    'tasks',
    tasks.map(({ status }) => status),
    TASKS.map(() => 'completed'),
  );
  const statuses = agents.filter(({ external }) => !external).map(({ name, status, error }) => [name, error ?? status]);
  const expected = [['listener', 'idle'], ...[...WORKERS, ACP_WORKER].map((name) => [name, 'completed'])];
  same('each agent once, and at rest', 'agents', statuses.sort(), expected.sort());
}

function gaplessEvents({ state, events }, same) {
  same(
    'gapless events',
    'numbers out of place',
    events.filter(({ seq }, index) => seq !== index + 1).map(({ seq }) => seq),
    [],
  );
  same('gapless events', 'count', events.length, state.lastSeq);
}

function mailOnce({ messages, turns }, same) {
  const sent = messages.filter(({ to }) => to === 'listener').flatMap(({ content }) => lettersIn(content));
  const heard = blocksOf(turns('listener'), 'text').flatMap(({ text }) => lettersIn(text));
  same('mail once and in order', 'heard', heard, sent);
  for (const sender of SENDERS)
    same(
      'mail once and in order',
      `sent by ${sender}`,
      sent.filter((letter) => letter.includes(`:${sender}:`)),
      lettersOf(sender),
    );
}

function oneResultEach({ rig, team, events, turns }, same) {
  const scripts = scriptsOf(rig, team.name);
  for (const agent of WORKERS) {
    const calls = callsOf(turns(agent));
    const ids = calls.map(({ id }) => id);
    const conflicts = calls.filter(conflicted).length;
    same('at most two conflicts each', agent, conflicts, Math.min(conflicts, 2));
    const mending = Array(conflicts).fill(['Read', 'Write', 'TaskUpdate']);
    const scripted = scripts[agent].filter(Array.isArray).flatMap((step) => step.map(({ name }) => name));
    same(
      'each step once',
      agent,
      calls.map(({ name }) => name),
      [...scripted, ...mending.flat()],
    );
    same(
      'each step once',
      `turns of ${agent}`,
      events.filter((event) => event.type === 'agent.turn' && event.agent === agent).length,
      scripts[agent].length + 2 * conflicts,
    );
    same(
      'one result for each call',
      agent,
      blocksOf(turns(agent), 'tool_result').map(({ tool_use_id }) => tool_use_id),
      ids,
    );
    const finished = events.filter((event) => event.type === 'tool.finished' && event.agent === agent);
    same(
      'one result for each call',
      `events of ${agent}`,
      finished.map(({ data }) => data.id),
      ids,
    );
    const failed = calls.filter((call) => call.result?.is_error && !wasInterrupted(call) && !conflicted(call));
    same(
      'no call fails by a fault',
      agent,
      failed.map(({ result }) => textOf(result)),
      [],
    );
  }
}

function commandsOnce({ rig, team, turns }, same) {
  for (const agent of TASK_AGENTS) {
    const runs = rig.ledger.lines.filter((line) => line === `${team.name}/${agent}`).length;
    const mustHaveRun = callsOf(turns(agent)).some((call) => call.name === 'Bash' && wasAcknowledged(call));
    same('no command runs twice', agent, runs, mustHaveRun ? 1 : Math.min(runs, 1));
  }
}

/** It may take a step twice, but Muster's record of it has each letter and each result once. */
function acpRecord({ turns }, same) {
  const record = turns(ACP_WORKER);
  const heard = blocksOf(record, 'text').flatMap(({ text }) => lettersIn(text));
  same('mail once and in order', ACP_WORKER, heard, ACP_LETTERS);
  const answered = blocksOf(record, 'tool_result').map(({ tool_use_id }) => tool_use_id);
  same(
    'one result for each call',
    ACP_WORKER,
    answered,
    callsOf(record).map(({ id }) => id),
  );
}

/** The file of a command that was cut short must be absent, since its agent was told that it is. */
function filesLanded({ team, state, turns }, same) {
  const acknowledged = WORKERS.flatMap((agent) =>
    callsOf(turns(agent))
      .filter(wasAcknowledged)
      .flatMap(({ name, input }) => ({ Write: [input.file_path], Bash: [`${agent}.out`] })[name] ?? []),
  ).filter((name) => name !== CHANGELOG);
  const published = git(team.repo, 'for-each-ref', '--format=%(objectname)', `refs/heads/${team.branch}`).trim();
  same('acknowledged files are on the branch', 'its head', published, state.head);
  if (!published) return;
  const lines = git(team.repo, 'grep', '-e', '', team.branch).trimEnd().split('\n');
  const changelog = ['Changes', ...TASK_AGENTS].map((line) => `${CHANGELOG}:${line}`);
  const expected = [
    'README.md:A project',
    ...changelog,
    ...[...acknowledged, ...ACP_FILES].map((name) => `${name}:${name}`),
  ];
  same(
    'acknowledged files are on the branch',
    'files',
    lines.map((line) => line.slice(team.branch.length + 1)).sort(),
    expected.sort(),
  );
}

function oneCommitEach({ team }, same) {
  const subjects = git(team.repo, 'log', '--format=%s', '--ignore-missing', team.branch, '--').trimEnd().split('\n');
  same('one commit for each task', 'commits', subjects.sort(), ['Start', ...TASKS]);
}

/** Stops Muster on the way. Idle worktrees must go while it runs, and no process may outlive it. */
export async function checkLeftovers(rig) {
  const violations = [];
  const expectNone = (what, list) =>
    until(
      () => `${what} to go: ${list().join(', ')}`,
      () => list().length === 0,
      30_000,
    ).catch(({ message }) => violations.push(`nothing left over: ${message}`));
  await expectNone('worktrees', () => rig.processes.flatMap(({ dataDir }) => worktreesIn(dataDir)));
  await expectNone('commands', () => commandLines().filter((line) => line.includes(`${rig.dir}/stray`)));
  for (const { name, child } of rig.processes) {
    if (child.hasExited) violations.push(`no process ends by itself: ${name}: ${child.stderr.slice(-1_000)}`);
    await child.kill('SIGTERM');
  }
  await expectNone('processes', () => commandLines().filter((line) => line.includes(rig.dir)));
  return violations;
}

/** Folders and processes come and go while they are listed. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes(error.code)) return otherwise;
    throw error;
  }
}

function worktreesIn(dataDir) {
  const children = (dir) => unlessGone(() => readdirSync(dir), []).map((name) => join(dir, name));
  return children(join(dataDir, 'work')).flatMap(children);
}

function commandLines() {
  if (process.platform !== 'linux')
    return execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.map((pid) => unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'), '').replaceAll('\0', ' '));
}
