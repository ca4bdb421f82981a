// The work that the faults strike: small teams, one after another, that use every kind of tool call.

import { setTimeout as sleep } from 'node:timers/promises';
import { bash, call, mail, setTask, spawn, write } from '../support/model.ts';
import { ACP_LETTERS, ACP_WORKER, acpReply, provesProgress } from './acp-worker.ts';
import { draw } from './schedule.ts';
import { until } from './waiting.ts';

export const TASK_AGENTS = ['task-1', 'task-2', 'task-3', 'task-4'];
export const SUBAGENT = 'general-purpose-1';
export const SENDERS = ['user', ...TASK_AGENTS];
export const lettersOf = (sender) => [1, 2, 3].map((number) => `letter:${sender}:${number}`);
export const CHANGELOG = 'CHANGELOG.md';
/** For a command and for `verify`. A suspension outlasts it. */
export const TIMEOUT_MS = 5_000;

/**
 * Each agent's replies, when nothing conflicts. A file holds its own name, every task adds a line at one place in the
 * changelog, and each command leaves a process behind for Muster to end.
 */
export function scriptsOf(rig, team) {
  const file = (name) => write(name, `${name}\n`);
  const command = (agent) =>
    bash(
      [
        rig.ledger.record(`${team}/${agent}`),
        `(exec -a '${rig.dir}/stray' bash -c 'sleep 900; true' >/dev/null 2>&1 &)`,
        `echo ${agent}.out > ${agent}.out`,
        'sleep 0.2',
      ].join('\n'),
      { timeout: TIMEOUT_MS },
    );
  const worker = (agent, index) => {
    const [first, second, third] = lettersOf(agent).map((letter) => mail('listener', letter));
    const entry = call('Edit', { file_path: CHANGELOG, old_string: 'Changes\n', new_string: `Changes\n${agent}\n` });
    return [
      [file(`${agent}.txt`), first, second, entry],
      [command(agent)],
      [third, ...(index === 0 ? [spawn()] : [])],
      [setTask(index + 1, 'completed')],
      'Done.',
    ];
  };
  return {
    ...Object.fromEntries(TASK_AGENTS.map((agent, index) => [agent, worker(agent, index)])),
    [SUBAGENT]: [[file('subagent.txt')], 'Done.'],
    listener: ['Noted.'],
  };
}

export const isConflict = (text) => text.includes(`conflict with the team branch in: ${CHANGELOG}`);

/** After a conflict, a task's agent reads the changelog, keeps both sides and completes its task again. */
function mendingReply({ agent, results }) {
  const result = results.at(-1);
  if (result && isConflict(result.text)) return [call('Read', { file_path: CHANGELOG })];
  if (!result?.text.includes('<<<<<<<')) return null;
  const lines = result.text.match(/(?<=\t)task-\d$/gm);
  return [write(CHANGELOG, ['Changes', ...lines, ''].join('\n')), setTask(TASK_AGENTS.indexOf(agent) + 1, 'completed')];
}

export class Workload {
  teams = [];
  /** How many lethal faults there have been. The run counts them. */
  blows = 0;
  #rig;
  #seed;
  #repo;
  #isOpen = true;
  #lanes = [];
  #made = 1;
  #latest = new Map();
  /** For each agent in mid-script, the count of blows when it began its latest step. */
  #underWay = new Map();

  constructor(rig, seed) {
    this.#rig = rig;
    this.#seed = seed;
    this.#repo = rig.repo({ 'README.md': 'A project\n', [CHANGELOG]: 'Changes\n' });
    rig.answer = (request) => this.#answer(request);
  }

  /** Keeps `count` teams at work until `finish`. `onTrouble` hears of a lane that could not go on. */
  start(count, onTrouble) {
    const lane = async () => {
      while (this.#isOpen) await this.#runTeam(`team-${this.#made++}`);
    };
    this.#lanes = Array.from({ length: count }, () => lane().catch(onTrouble));
  }

  async finish() {
    this.#isOpen = false;
    await Promise.all(this.#lanes);
  }

  /** The agents that have taken no step during the last `blows` lethal faults. */
  starved(blows) {
    return [...this.#underWay].filter(([, last]) => this.blows - last >= blows).map(([name]) => name);
  }

  async #runTeam(name) {
    const team = await this.#rig.team({
      name,
      repo: this.#repo,
      verify: 'sleep 0.1 && test -f README.md',
      verifyTimeoutMs: TIMEOUT_MS,
      allowedHosts: [this.#rig.ledger.host],
    });
    this.teams.push(team);
    await team.post('/agents', { name: 'listener', prompt: 'Listen.' });
    for (const index of TASK_AGENTS.keys()) {
      const blockedBy = index === 2 ? ['2'] : [];
      await team.post('/tasks', { subject: `Task ${index + 1}`, agentType: 'general-purpose', blockedBy });
      if (index < 3) await team.post('/messages', { to: 'listener', content: lettersOf('user')[index] });
    }
    await team.post('/tasks', { subject: 'Task 5', agentType: 'acp:scripted' });
    this.#underWay.set(`${name}/${ACP_WORKER}`, this.blows);
    for (const content of ACP_LETTERS) await team.post('/messages', { to: ACP_WORKER, content });
    await until(
      `${name} to come to rest`,
      async () => !['running', 'waiting'].includes((await team.get('?wait=5')).status),
      300_000,
    );
    for (const agent of [...Object.keys(scriptsOf(this.#rig, name)), ACP_WORKER]) {
      this.#underWay.delete(`${name}/${agent}`);
      this.#latest.delete(`${name}/${agent}`);
    }
  }

  /** A model takes a while, which is when most faults find an agent. */
  async #answer(request) {
    const { team, agent, step } = request;
    const key = `${team}/${agent}`;
    const replies = scriptsOf(this.#rig, team)[agent];
    const previous = this.#latest.get(key);
    if (previous) previous.isOvertaken = true;
    this.#latest.set(key, request);
    const reply = replies
      ? (mendingReply(request) ?? replies[Math.min(step, replies.length - 1)])
      : acpReply(this.#rig, request);
    if (typeof reply === 'string') this.#underWay.delete(key);
    else if (replies ? step !== previous?.step : provesProgress(request)) this.#underWay.set(key, this.blows);
    await sleep(50 + draw(this.#seed, `${key} ${step}`) * 350);
    return reply;
  }
}
