import { clip } from '../schema/basics/text.ts';
import { AGENT_FILE_LIMITS } from '../schema/project/agent-file.ts';
import type { AgentType } from '../schema/project/agent-types.ts';

const DESCRIPTION_CHARS = 500;
const MARKS = '- : \n'.length;

/** One line a type or skill. Names come before descriptions, which share the room that is left. */
export function listTypes(
  types: Pick<AgentType, 'name' | 'description'>[],
  descriptionChars = DESCRIPTION_CHARS,
): string {
  let room: number = AGENT_FILE_LIMITS.listingChars;
  const shown = [];
  for (const type of types) {
    if (type.name.length + MARKS > room) break;
    room -= type.name.length + MARKS;
    shown.push(type);
  }
  const share = Math.min(descriptionChars, Math.floor(room / shown.length));
  const lines = shown.map(({ name, description }) =>
    share < 20 ? `- ${name}` : `- ${name}: ${clip(description.replace(/\s+/g, ' '), share)}`,
  );
  return [...lines, ...(shown.length < types.length ? [`- and ${types.length - shown.length} more`] : [])].join('\n');
}
