import { moduleOf, testOf } from './project.ts';

export interface ScriptedCall {
  name: string;
  input: object;
}

/** With no calls, it ends the turn. */
export type ScriptedReply = [text: string, ...calls: ScriptedCall[]];

export const TEAM = 'demo';
export const GOAL = 'Add slugify and countWords to textkit, with tests.';

const call = (name: string, input: object): ScriptedCall => ({ name, input });
const write = (file_path: string, content: string): ScriptedCall => call('Write', { file_path, content });
const edit = (file_path: string, old_string: string, new_string: string): ScriptedCall =>
  call('Edit', { file_path, old_string, new_string });
const setStatus = (taskId: string, status: string): ScriptedCall => call('TaskUpdate', { taskId, status });

const SCRIPTS: Record<string, ScriptedReply[]> = {
  'team-lead': [
    [
      'First I need to know how the project is laid out.',
      call('Agent', {
        subagent_type: 'Explore',
        description: 'Map the project',
        prompt: 'How are helpers and their tests laid out?',
      }),
    ],
    [
      'Now for a plan.',
      call('Agent', {
        subagent_type: 'Plan',
        description: 'Plan two helpers',
        prompt: 'Plan slugify and countWords as separate tasks.',
      }),
    ],
    [
      'Two teammates can build the helpers at once. The README waits for both.',
      call('TaskCreate', { subject: 'Add slugify', description: 'Write src/slugify.js and its test.' }),
      call('TaskCreate', { subject: 'Add countWords', description: 'Write src/countWords.js and its test.' }),
      call('TaskCreate', {
        subject: 'List both in the README',
        description: 'Add slugify and countWords to the list of helpers.',
        blockedBy: ['1', '2'],
        agentType: 'general-purpose',
      }),
      call('Agent', { name: 'slugs', description: 'Build slugify', prompt: 'Do task 1.' }),
      call('Agent', { name: 'words', description: 'Build countWords', prompt: 'Do task 2.' }),
    ],
  ],
  'explore-1': [
    [
      'I will list the sources and their exports.',
      call('Glob', { pattern: '**/*.js' }),
      call('Grep', { pattern: 'export function', output_mode: 'content' }),
    ],
    ['Each helper is one file in src/, with a test of the same name in test/.'],
  ],
  'plan-1': [
    ['The one helper that exists sets the style.', call('Read', { file_path: 'src/capitalize.js' })],
    ['One task a helper. They share no file, so they can run in parallel.'],
  ],
  slugs: [
    [
      'Taking task 1.',
      setStatus('1', 'in_progress'),
      call('SendMessage', { to: 'words', message: 'Let us both leave the README to task 3.' }),
    ],
    [
      'A slug is the runs of letters and digits, joined by hyphens.',
      write('src/slugify.js', moduleOf('slugify', "text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? ''")),
      write('test/slugify.test.js', testOf('slugify', 'Hello, World!', "'hello-world'")),
    ],
    ['That is ready to land.', setStatus('1', 'completed')],
    ['slugify has landed.'],
  ],
  // Its first attempt has a bug, which the merge queue catches and sends back.
  words: [
    ['Taking task 2.', setStatus('2', 'in_progress')],
    [
      'Splitting on spaces should do it.',
      write('src/countWords.js', moduleOf('countWords', "text.split(' ').length")),
      write('test/countWords.test.js', testOf('countWords', ' two  words ', '2')),
    ],
    ['That is ready to land.', setStatus('2', 'completed')],
    [
      'The test is right: extra spaces make empty words. I will count runs of other characters instead.',
      edit('src/countWords.js', "text.split(' ').length", 'text.match(/\\S+/g)?.length ?? 0'),
    ],
    ['Trying again.', setStatus('2', 'completed')],
    ['countWords has landed. My first version miscounted extra spaces, and the tests caught it.'],
  ],
  'task-3': [
    [
      'Both helpers are on the branch, so I can list them.',
      edit('README.md', '- `capitalize(text)`', '- `capitalize(text)`\n- `countWords(text)`\n- `slugify(text)`'),
    ],
    ['The README lists all three helpers.'],
  ],
};

export interface Conversation {
  team: string;
  agent: string;
  step: number;
  heard: string;
}

/** What the demo's stand-in for a model says at `step`, having heard `heard`. */
export function replyOf({ team, agent, step, heard }: Conversation): ScriptedReply {
  // A team that someone starts from the dashboard may be on a real repository.
  if (team !== TEAM)
    return ['The model of this demo is scripted, and knows only the demo. "muster serve" does real work.'];
  const scripted = SCRIPTS[agent]?.[step];
  if (scripted || agent !== 'team-lead') return scripted ?? ['There is nothing more for me to do.'];
  return heard.includes('The README lists all three')
    ? ['textkit now has slugify and countWords, each with a passing test, and the README lists them.']
    : ['Waiting for my teammates.'];
}
