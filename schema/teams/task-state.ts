import type { Task } from './task.ts';

/** Only such a task is offered to a teammate, once nothing blocks it. */
export const isUnclaimed = ({ status, owner, agentType }: Pick<Task, 'status' | 'owner' | 'agentType'>): boolean =>
  status === 'pending' && owner === null && agentType === null;
