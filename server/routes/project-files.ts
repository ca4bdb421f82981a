import { slicePage } from '../../store/database/paging.ts';
import { deleteMemory, listMemories, readMemory } from '../../store/memories.ts';
import { listProjectFiles, readMissingSkillWarnings, readProjectWarnings } from '../../store/project-files/lookup.ts';
import { type Handlers, teamOf } from '../http/handler.ts';

export const projectFileHandlers = {
  async listProjectFiles(call) {
    const [{ db }, { id }] = [call.store, await teamOf(call)];
    return {
      ...slicePage(await listProjectFiles(db, id), call.query),
      warnings: [...(await readProjectWarnings(db, id)), ...(await readMissingSkillWarnings(db, id))],
    };
  },

  listMemories: ({ store, query }) => listMemories(store.db, query),
  getMemory: ({ store, params }) => readMemory(store.db, Number(params.memoryId)),

  async deleteMemory({ store, params }) {
    await deleteMemory(store.db, Number(params.memoryId));
    return null;
  },
} satisfies Partial<Handlers>;
