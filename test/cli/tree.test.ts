import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { explainDenials } from '../../cli/run/denials.ts';
import { Board } from '../../cli/tree/board.ts';
import { drawTree } from '../../cli/tree/draw.ts';
import { AgentStatus, WaitingOn } from '../../schema/agents/agent.ts';
import { NO_ONE_IS_ASKED } from '../../schema/project/permission-mode.ts';

const TEAM = { name: 'docs', status: 'running', reason: null, costUsd: 1.5, maxBudgetUsd: 5 };
const agent = (name, status, fields) => ({ name, status, parent: null, description: null, costUsd: 0, ...fields });
const task = (id, status, fields) => ({ id: `${id}`, subject: `Task ${id}`, status, blockedBy: [], ...fields });
const draw = (board, columns, rows) => drawTree(board, { columns, rows, paint: (_, text) => text });

test('events keep the tree up to date, also those that the snapshot already holds', () => {
  const lead = agent('team-lead', 'running');
  const board = new Board(TEAM, [agent('user', 'idle'), lead], [task(1, 'pending'), task(3, 'pending')]);
  for (const [type, name, data] of [
    ['agent.created', 'team-lead', agent('team-lead', 'idle')],
    ['agent.created', 'ann', agent('ann', 'running', { parent: 'team-lead' })],
    ['agent.created', 'bob', agent('bob', 'running', { parent: 'team-lead' })],
    ['agent.created', 'scout', agent('scout', 'running', { parent: 'ann' })],
    ['tool.started', 'scout', { name: 'Grep', input: { pattern: 'a\n\u001b[2Jb' } }],
    ['agent.status', 'ann', { status: 'waiting', waitingOn: 'subagents', waitingFor: 'scout' }],
    ['agent.status', 'bob', { status: 'failed', error: 'No turns left.' }],
    ['task.updated', 'ann', task(1, 'in_progress', { owner: 'ann' })],
    ['task.created', 'ann', task(2, 'pending', { blockedBy: ['1'] })],
    ['task.updated', 'ann', task(3, 'deleted')],
  ])
    board.apply({ type, agent: name, data });
  expect(draw(board, 50, 20)).toEqual([
    'docs  running  $1.50 of $5',
    '● team-lead  running',
    '├ ◌ ann      waits for scout',
    '│ └ ● scout  Grep a b',
    '└ ✗ bob      failed: No turns left.',
    'Tasks  0 of 2 completed',
    '● 1 Task 1  ann',
    '○ 2 Task 2  after 1',
  ]);
});

test('where rows are short, what is at work stays, with the agents above it', () => {
  const done = Array.from({ length: 40 }, (_, index) => agent(`done-${index}`, 'completed'));
  const agents = [agent('team-lead', 'idle'), agent('busy', 'running', { parent: 'team-lead' }), ...done];
  const tasks = Array.from({ length: 30 }, (_, index) => task(index + 1, index === 20 ? 'failed' : 'completed'));
  expect(draw(new Board(TEAM, agents, tasks), 50, 9).slice(1)).toEqual([
    '○ team-lead  idle',
    '└ ● busy     running',
    '✓ done-38    completed',
    '✓ done-39    completed',
    '… 38 more agents: 38 completed',
    'Tasks  29 of 30 completed',
    '✗ 21 Task 21  failed',
    '… 29 more tasks: 29 completed',
  ]);
});

test('any text fits any terminal, and none of it drives one', () => {
  const piece = fc.constantFrom('漢字', '👩‍👩‍👧', 'e\u0301', '\u001b[31m', '\u009b2J', '\u202e', '\r\n', '\t', 'word ');
  const text = fc.oneof(
    fc.array(piece, { maxLength: 40 }).map((pieces) => pieces.join('')),
    fc.string({ unit: 'binary' }),
  );
  const agents = fc
    .array(fc.tuple(fc.constantFrom(...AgentStatus.options), fc.constantFrom(...WaitingOn.options), text, fc.nat(8)))
    .map((rows) =>
      rows.map(([status, waitingOn, words, above], index) =>
        agent(`agent-${index}`, status, {
          ...{ waitingOn, waitingFor: words, error: words, description: words },
          parent: above < index ? `agent-${above}` : null,
        }),
      ),
    );
  const tasks = fc
    .array(text)
    .map((texts) => texts.map((subject, id) => task(id, 'failed', { subject, result: subject })));
  const property = fc.property(
    agents,
    tasks,
    fc.nat(130),
    fc.integer({ min: 1, max: 30 }),
    (agents, tasks, columns, rows) => {
      const lines = draw(new Board(TEAM, agents, tasks), columns, rows);
      expect(lines.length).toBeLessThanOrEqual(rows);
      expect(lines.filter((line) => stringWidth(line) > columns || /[\p{Cc}\p{Bidi_Control}]/u.test(line))).toEqual([]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a flag is suggested only for the denials that it would undo', () => {
  const unasked = (name) => ({ name, output: `It needs approval, and ${NO_ONE_IS_ASKED}.` });
  const explain = (permissionMode, ...denials) => explainDenials(denials, { permissionMode });
  expect(explain('dontAsk')).toBeNull();
  expect(explain('dontAsk', { name: 'Bash', output: 'A rule denies it.' })).toBe('1 tool call was denied: Bash.');
  expect(explain('dontAsk', unasked('AskUserQuestion'))).not.toContain('--');
  expect(explain('dontAsk', unasked('Edit'), unasked('Edit'), unasked('Bash'))).toMatch(
    /^3 tool calls were denied: Edit ×2, Bash\..* --permission-mode acceptEdits --allowedTools Bash$/,
  );
});
