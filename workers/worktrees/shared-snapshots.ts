import type { Logger } from 'pino';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { KeyedMutex } from '../../workspace/async/keyed-mutex.ts';
import type { TeamObjects } from '../../workspace/hub/team-objects.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import type { WorktreeCache } from './worktree-cache.ts';

interface Share {
  key: string;
  readers: Set<number>;
}

const keyOf = (team: TeamRow, { commit }: Snapshot): string => `reading-${team.id}-${commit}`;

/** One worktree for all the running agents of a team that only read one commit. Nothing is ever run in it. */
export class SharedSnapshots {
  readonly #worktrees: WorktreeCache;
  readonly #ended: AbortSignal;
  readonly #log: Logger;
  readonly #byKey = new Map<string, Share>();
  readonly #byReader = new Map<number, Share>();
  /** The first reader makes the worktree while the others wait. */
  readonly #locks = new KeyedMutex();

  constructor(worktrees: WorktreeCache, ended: AbortSignal, log: Logger) {
    this.#log = log;
    this.#worktrees = worktrees;
    this.#ended = ended;
  }

  /** It stays until the agent calls `leave`, or opens another. */
  async open({ id, checkpoint }: AgentRow, team: TeamRow, objects: TeamObjects): Promise<Worktree> {
    const key = keyOf(team, checkpoint);
    if (this.#byReader.get(id)?.key !== key) await this.leave(id, false);
    const share = this.#byKey.get(key) ?? { key, readers: new Set() };
    this.#byKey.set(key, share);
    this.#byReader.set(id, share);
    share.readers.add(id);
    return this.#locks.run(key, async () => {
      // If the files have been deleted, they are made again for everyone.
      this.#worktrees.release(key);
      return this.#worktrees.take(key) ?? this.#create(team, objects, checkpoint);
    });
  }

  /** Lays the files out for a reader to come, who tries again if this fails. With no reader they expire when idle. */
  prepare(snapshot: Snapshot, team: TeamRow, objects: TeamObjects): void {
    const key = keyOf(team, snapshot);
    const layOut = async (): Promise<void> => {
      if (this.#worktrees.has(key)) return;
      await this.#create(team, objects, snapshot);
      this.#worktrees.release(key);
    };
    this.#locks.run(key, layOut).catch((err: unknown) => this.#log.debug({ err }, 'files were not laid out ahead'));
  }

  async #create(team: TeamRow, objects: TeamObjects, snapshot: Snapshot): Promise<Worktree> {
    await objects.fetch([snapshot.commit], this.#ended);
    return this.#worktrees.create(keyOf(team, snapshot), team, objects, snapshot);
  }

  /** When the last reader leaves, the files go, or are kept for a while if that reader will be back. */
  async leave(agentId: number, willReturn: boolean): Promise<void> {
    const share = this.#byReader.get(agentId);
    this.#byReader.delete(agentId);
    if (!share?.readers.delete(agentId) || share.readers.size > 0) return;
    this.#byKey.delete(share.key);
    if (willReturn) this.#worktrees.release(share.key);
    else await this.#worktrees.discard(share.key);
  }
}
