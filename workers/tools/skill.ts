import { z } from 'zod';
import { invalid } from '../../schema/basics/errors.ts';
import { RequiredLine, Text } from '../../schema/basics/fields.ts';
import { listSome } from '../../schema/basics/text.ts';
import { tell } from '../../store/conversation/news.ts';
import { findSkill } from '../../store/project-files/lookup.ts';
import { loadSkill, skillsForModels } from '../skills/skills.ts';
import { defineTool } from './tool.ts';

const nameIn = (skill: string): string => skill.trim().replace(/^\//, '');

export const Skill = defineTool({
  name: 'Skill',
  kind: 'team',
  input: z.strictObject({ skill: RequiredLine, args: Text.optional() }),
  access: ({ skill }) => ({ kind: 'team', subject: nameIn(skill) }),
  async run({ skill: asked, args = '' }, { tx, agent }) {
    const skill = await findSkill(tx.db, tx.team.id, nameIn(asked));
    if (!skill) {
      const names = (await skillsForModels(tx)).map(({ name }) => name);
      throw invalid(`There is no skill "${asked}". The skills are: ${listSome(names, 200) || 'none'}.`);
    }
    const { name, byModel } = skill.profile;
    if (!byModel) throw invalid(`Only a person can start ${name}, with /${name}.`);
    const notice = loadSkill(tx, agent, skill, args);
    if (!notice) return { text: `${name} is loaded already, earlier in this conversation.` };
    // A tool's result is data to the model, and a reminder is an instruction.
    tell(tx, agent, notice);
    return { text: `Loaded ${name}. Its instructions follow.` };
  },
});
