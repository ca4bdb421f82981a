// The work that a release is stopped in the middle of. Its recording carries the scripts and the expected outcome, so
// this file can grow with each release. Add whatever that release stores in a new way.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { commitFiles, git } from '../support/git.ts';
import { bash, call, never, spawn, write } from '../support/model.ts';
import { HOME } from './recordings.ts';

const repo = join(HOME, 'repo');
/** While this file exists, the first change of the team `queue` is being verified. */
export const HOLD = join(HOME, 'hold');
const NO_BAD_FILE = 'if [ -e bad ]; then echo "found a bad file"; exit 1; fi';
/** Long enough to stop the release first. */
const SCHEDULE_AHEAD_MS = 20_000;

/** The release waits for this reply, and a later one gets it. */
const later = (reply) => ({ later: reply });

const FILES = {
  'README.md': 'A project\n',
  'old.txt': 'old\n',
  '.gitignore': 'installed\n',
  'CLAUDE.md': 'Keep changes small.\n',
  '.claude/settings.json': JSON.stringify({ permissions: { deny: ['Bash(rm -rf:*)'] } }),
  '.claude/agents/scribe.md': '---\nname: scribe\ndescription: Writes notes\ntools: Read, Write\n---\nWrite notes.\n',
  '.claude/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies up\n---\nTidy up.\n',
};

/** For each team: its agents' scripts, and how its branch differs from `FILES` in the end. Null is a deleted file. */
const TEAMS = {
  done: {
    scripts: { 'team-lead': [[write('done.txt', 'é 🎉\n')], 'Done.', [write('more.txt', 'more\n')], 'Done again.'] },
    lands: { 'done.txt': 'é 🎉\n', 'more.txt': 'more\n' },
  },
  busy: {
    scripts: {
      'team-lead': [
        [write('draft.txt', 'uncommitted\n'), bash('echo More >>README.md; rm old.txt')],
        [spawn({ subagent_type: 'scribe' })],
        [bash('test "$SECRET" = kept-through-the-upgrade && cat draft.txt notes.txt installed >all.txt')],
        'Done.',
      ],
      '*': [[write('notes.txt', 'notes\n')], later([call('Read', { file_path: 'notes.txt' })]), 'Noted.'],
    },
    lands: {
      'README.md': 'A project\nMore\n',
      'old.txt': null,
      'draft.txt': 'uncommitted\n',
      'notes.txt': 'notes\n',
      'all.txt': 'uncommitted\nnotes\nset up\n',
    },
  },
  queue: {
    scripts: {
      'task-1': [[write('first.txt', '1\n')], 'Done.'],
      'task-2': [[write('second.txt', '2\n')], 'Done.'],
      'task-3': [[write('bad', '3\n')], 'Done.', [bash('mv bad third.txt')], 'Mended.'],
      'task-4': [[bash('cat first.txt third.txt >fourth.txt')], 'Done.'],
    },
    lands: { 'first.txt': '1\n', 'second.txt': '2\n', 'third.txt': '3\n', 'fourth.txt': '1\n3\n' },
  },
  asking: {
    scripts: { 'team-lead': [[write('draft.txt', 'draft\n'), bash('cp draft.txt approved.txt')], 'Done.'] },
    lands: { 'draft.txt': 'draft\n', 'approved.txt': 'draft\n' },
  },
  nightly: {
    scripts: { 'team-lead': [[write('nightly.txt', 'nightly\n')], 'Done.'] },
    lands: { 'nightly.txt': 'nightly\n' },
  },
};

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
const scriptsOf = (team, replace) =>
  mapValues(TEAMS[team].scripts, (script) => script.map((reply) => (reply.later ? replace(reply.later) : reply)));

/** Brings a running release to the moment at which it is stopped, and writes `expected.json` for the tests. */
export async function playScenario(muster) {
  git(HOME, 'init', '--quiet', '--initial-branch=main', repo);
  commitFiles(repo, FILES, 'Start');
  const start = (name, fields) => muster.team({ name, repo, scripts: scriptsOf(name, () => never), ...fields });

  const done = await start('done', { verify: NO_BAD_FILE, maxBudgetUsd: 50 });
  await done.rests();

  const env = { SECRET: 'kept-through-the-upgrade' };
  const busy = await start('busy', { env, setup: 'echo set up >installed', verify: NO_BAD_FILE, verifyOn: 'end' });
  await muster.model.request(({ team, agent, step }) => team === 'busy' && agent !== 'team-lead' && step === 1);

  writeFileSync(HOLD, '');
  const verify = `while [ -e first.txt ] && [ -e ${HOLD} ]; do sleep 0.2; done; ${NO_BAD_FILE}`;
  const queue = await start('queue', { verify });
  for (const id of ['1', '2', '3']) {
    await queue.post('/tasks', { subject: `Task ${id}`, agentType: 'general-purpose' });
    const status = id === '1' ? 'verifying' : 'queued';
    await queue.event('merge.updated', ({ data }) => data.taskId === id && data.status === status);
  }
  await queue.post('/tasks', { subject: 'Task 4', agentType: 'general-purpose', blockedBy: ['1', '3'] });

  const asking = await start('asking', { permissionMode: 'acceptEdits', askTools: ['Bash'] });
  await asking.rests('waiting');
  const [approval] = await asking.list('/approvals');

  const timed = await muster.team({ name: 'timed' });
  await timed.post('/agents', { name: 'outsider', external: true });
  const at = `${new Date().getFullYear() + 90}-01-01T00:00:00Z`;
  await timed.post('/schedules', { to: 'outsider', prompt: 'Wake up.', at });
  const { token } = await muster.ok('POST', '/v1/tokens', { team: 'done', readOnly: true });

  const dueAt = new Date(Date.now() + SCHEDULE_AHEAD_MS).toISOString();
  const team = { name: 'nightly', repo, prompt: 'Do the work.', verify: NO_BAD_FILE };
  await muster.ok('POST', '/v1/schedules', { at: dueAt, team });

  const resting = [
    ...['', '/agents', '/merges', '/diff', '/agents/team-lead/transcript'].map((path) => done.path + path),
    ...['/approvals', '/agents/team-lead/transcript', '/project-files'].map((path) => asking.path + path),
    `${timed.path}/schedules`,
    '/v1/tokens',
  ];
  const answers = {};
  for (const path of resting) answers[path] = await muster.ok('GET', path);
  const events = {};
  for (const team of [done, busy, queue, asking, timed]) events[team.name] = await team.list('/events');

  const expected = {
    repo,
    /** What the release answered, which must stay so until someone acts. */
    answers,
    events,
    token: { secret: token, reads: done.path },
    /** What a person does once the new release runs. */
    posts: [
      [`${asking.path}/approvals/${approval.id}`, { approve: true }],
      [`${done.path}/messages`, { to: 'team-lead', content: 'One more thing.' }],
    ],
    scheduled: { team: 'nightly', dueAt },
    teams: Object.entries(TEAMS).map(([name, { lands }]) => ({
      name,
      scripts: scriptsOf(name, (reply) => reply),
      files: Object.fromEntries(Object.entries({ ...FILES, ...lands }).filter(([, text]) => text !== null)),
    })),
  };
  writeFileSync(join(HOME, 'expected.json'), JSON.stringify(expected));
  return expected;
}
