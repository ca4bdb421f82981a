import { expect, test } from 'vitest';
import { useMuster } from '../support/fixtures.ts';
import { bash, call } from '../support/model.ts';

const muster = useMuster();

test('a note that comes with a yes reaches the model once, whatever was asked, and across a restart', async () => {
  const question = { question: 'Which port?', options: [{ label: '80' }, { label: '8080' }] };
  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    askTools: ['Bash'],
    review: 'person',
    scripts: {
      'team-lead': [
        [call('AskUserQuestion', { questions: [question] })],
        [call('EnterPlanMode')],
        [call('ExitPlanMode', { plan: 'Make a file.' })],
        [bash('touch a.txt')],
        'Done.',
      ],
    },
  });
  const approve = async (kind, fields) => {
    const { data } = await team.event('approval.requested', (event) => event.data.kind === kind);
    await team.post(`/approvals/${data.id}`, { approve: true, feedback: `On the ${kind}.`, ...fields });
  };
  await approve('question', { answers: { 'Which port?': '80' } });
  await approve('plan');

  await team.event('approval.requested', ({ data }) => data.kind === 'permission');
  await team.post('/pause');
  await approve('permission');
  await muster.server.kill('SIGTERM');
  await muster.serve();
  await team.post('/resume');

  const { data } = await team.event('approval.requested', (event) => event.data.kind === 'landing');
  expect((await muster.cli(['approve', team.name, data.id, '--feedback', 'On the landing.']).exited).code).toBe(0);
  await team.rests();
  const notes = ['question', 'plan', 'permission', 'landing'].map((kind) => `On the ${kind}.`);
  expect(team.heard('team-lead').match(/On the \w+\./g)).toEqual(notes);
  expect(team.files()).toContain('a.txt');
});
