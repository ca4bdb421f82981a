import type { Task } from '../../client/index.ts';

/** One agent's time with a task. */
export interface Try {
  agent: string;
  /** `pending` when the task was handed back or taken away. */
  outcome: Task['status'];
  /** Why it failed. */
  reason: string | null;
  /** Its replies for this task are those from `from` up to `to`, which is open while it lasts. */
  from: number;
  to?: number;
}

type Members = ReadonlyMap<string, { replies: readonly unknown[] }>;

/** Who has had each task. A task names only its present owner, so this is read off the events. */
export class TaskTries {
  readonly #byTask = new Map<string, Try[]>();
  readonly #statuses = new Map<string, Task['status']>();

  /** Oldest first. */
  of(taskId: string): readonly Try[] {
    return this.#byTask.get(taskId) ?? [];
  }

  /** Deleted tasks too. */
  knows(taskId: string): boolean {
    return this.#statuses.has(taskId);
  }

  record({ id, status, owner, result }: Task, members: Members): void {
    const repliesOf = (agent: string): number => members.get(agent)?.replies.length ?? 0;
    const isNewStatus = this.#statuses.get(id) !== status;
    this.#statuses.set(id, status);
    let last = this.of(id).at(-1);
    // A task can also be completed or failed without having been claimed.
    if (isNewStatus && owner !== null && status !== 'pending' && status !== 'deleted') {
      if (last?.outcome !== 'in_progress' && (status === 'in_progress' || last?.agent !== owner)) {
        last = { agent: owner, outcome: 'in_progress', reason: null, from: repliesOf(owner) };
        this.#byTask.set(id, [...this.of(id), last]);
      }
    }
    if (last?.outcome === 'in_progress' && status !== 'in_progress')
      Object.assign(last, { outcome: status, to: repliesOf(last.agent) });
    // A worker may give its reason only in the answer that follows its failure.
    if (last?.outcome === 'failed' && status === 'failed') last.reason = result;
  }
}
