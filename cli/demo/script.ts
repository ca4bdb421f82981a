import { moduleOf, testOf } from './project.ts';

export interface ScriptedCall {
  name: string;
  input: object;
}

/** Text ends the turn. */
export type ScriptedReply = string | ScriptedCall[];

export const GOAL = 'Add slugify and countWords to textkit, with tests.';

const call = (name: string, input: object): ScriptedCall => ({ name, input });
const write = (file_path: string, content: string): ScriptedCall => call('Write', { file_path, content });
const setStatus = (taskId: string, status: string): ScriptedCall => call('TaskUpdate', { taskId, status });

const LEAD: ScriptedReply[] = [
  [
    call('Agent', {
      subagent_type: 'Explore',
      description: 'Map the project',
      prompt: 'How are helpers and their tests laid out?',
    }),
  ],
  [
    call('Agent', {
      subagent_type: 'Plan',
      description: 'Plan two helpers',
      prompt: 'Plan slugify and countWords as separate tasks.',
    }),
  ],
  [
    call('TaskCreate', { subject: 'Add slugify', description: 'Write src/slugify.js and its test.' }),
    call('TaskCreate', { subject: 'Add countWords', description: 'Write src/countWords.js and its test.' }),
    call('Edit', {
      file_path: 'README.md',
      old_string: '- `capitalize(text)`',
      new_string: '- `capitalize(text)`\n- `countWords(text)`\n- `slugify(text)`',
    }),
    call('Agent', { name: 'slugs', description: 'Build slugify', prompt: 'Do task 1.' }),
    call('Agent', { name: 'words', description: 'Build countWords', prompt: 'Do task 2.' }),
  ],
];

const SCRIPTS: Record<string, ScriptedReply[]> = {
  'explore-1': [
    [call('Glob', { pattern: '**/*.js' }), call('Grep', { pattern: 'export function', output_mode: 'content' })],
    'Each helper is one file in src/, with a test of the same name in test/.',
  ],
  'plan-1': [
    [call('Read', { file_path: 'src/capitalize.js' })],
    'One task a helper. They share no file, so they can run in parallel.',
  ],
  slugs: [
    [setStatus('1', 'in_progress')],
    [
      write('src/slugify.js', moduleOf('slugify', "text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? ''")),
      write('test/slugify.test.js', testOf('slugify', 'Hello, World!', "'hello-world'")),
    ],
    [setStatus('1', 'completed')],
    'slugify has landed.',
  ],
  // Its first attempt has a bug, which the merge queue catches and sends back.
  words: [
    [setStatus('2', 'in_progress')],
    [
      write('src/countWords.js', moduleOf('countWords', "text.split(' ').length")),
      write('test/countWords.test.js', testOf('countWords', ' two  words ', '2')),
    ],
    [setStatus('2', 'completed')],
    [
      call('Edit', {
        file_path: 'src/countWords.js',
        old_string: "text.split(' ').length",
        new_string: 'text.match(/\\S+/g)?.length ?? 0',
      }),
    ],
    [setStatus('2', 'completed')],
    'countWords has landed. My first version miscounted extra spaces, and the tests caught it.',
  ],
};

/** What the demo's stand-in for a model says at `step`, having heard `heard`. */
export function replyOf(agent: string, step: number, heard: string): ScriptedReply {
  if (agent !== 'team-lead') return SCRIPTS[agent]?.[step] ?? 'There is nothing more for me to do.';
  const isDone = heard.includes('slugify has landed') && heard.includes('countWords has landed');
  return (
    LEAD[step] ??
    (isDone
      ? 'textkit now has slugify and countWords, each with a passing test, and the README lists them.'
      : 'Waiting for my teammates.')
  );
}
