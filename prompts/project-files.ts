import type { Notice } from '../schema/agents/notice.ts';
import { headOf } from '../schema/basics/text.ts';
import { MEMORY_LIMITS } from '../schema/project/memory.ts';
import {
  INLINE_COMMAND,
  type InstructionFile,
  PROJECT_FILE_LIMITS,
  pathsOf,
  type SkillProfile,
} from '../schema/project/project-files.ts';
import { reminder } from './index.ts';
import { render } from './template.ts';
import { listTypes } from './type-listing.ts';

/** Tells the blocks that come from project files by the headings of their reminders. Memory counts as instructions. */
export function kindOfBlock(text: string): 'instructions' | 'skills' | null {
  const [, heading] = /^<system-reminder>\n# (Instructions|Memory|Skills?)\b/.exec(text) ?? [];
  if (heading === undefined) return null;
  return heading.startsWith('Skill') ? 'skills' : 'instructions';
}

export function instructionsNotice({ path, scope, text }: InstructionFile): Notice {
  const paths = pathsOf(scope);
  return {
    kind: 'instructions',
    file: path,
    when: paths ? `when you work on ${paths.join(', ')}` : 'in all your work',
    text,
  };
}

export function skillListBlocks(skills: SkillProfile[]): string[] {
  const entries = skills.map(({ name, description, argumentHint }) => ({
    name,
    description: argumentHint ? `(args: ${argumentHint}) ${description}` : description,
  }));
  return skills.length === 0
    ? []
    : [reminder('skills', { skills: listTypes(entries, PROJECT_FILE_LIMITS.skillDescriptionChars) })];
}

export function skillNotice({ name, kind }: SkillProfile, folder: string, text: string): Notice {
  const notes = [
    ...(kind === 'skill' ? [render('reminders/skill-folder', { folder })] : []),
    ...(INLINE_COMMAND.test(text) ? [render('reminders/skill-commands')] : []),
  ];
  return { kind: 'skill', name, notes: notes.map((note) => ` ${note}`).join(''), text };
}

/** What a first turn has room for. */
export function startOfIndex(index: string): string {
  return headOf(index.split('\n', MEMORY_LIMITS.indexLines).join('\n'), MEMORY_LIMITS.indexChars);
}

export function memoryBlock(index: string): string {
  const start = startOfIndex(index);
  return reminder('memory', {
    text: start === index ? index || '[It is empty.]' : `${start}\n[Cut here. The file has the rest.]`,
  });
}
