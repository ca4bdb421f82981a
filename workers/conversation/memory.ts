import { memoryBlock } from '../../prompts/project-files.ts';
import type { AgentProfile } from '../../schema/project/agent-file.ts';
import { MEMORY_INDEX } from '../../schema/project/memory.ts';
import { memoryOwnerOf, recall } from '../../store/memories.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';

/** An empty memory is mentioned only to a type whose file asks for one. */
export async function describeMemory({ db, team }: TeamTx, profile: AgentProfile | null): Promise<string[]> {
  const index = (await recall(db, memoryOwnerOf(team, profile), MEMORY_INDEX))?.trim() ?? '';
  return index !== '' || profile?.memory ? [memoryBlock(index)] : [];
}
