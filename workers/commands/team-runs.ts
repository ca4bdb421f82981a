import { firstLine, tailOf } from '../../schema/basics/text.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { RunOutcome } from '../../schema/teams/run.ts';
import type { Store } from '../../store/store.ts';
import { type CommandEnd, succeeded } from '../../workspace/process/command.ts';
import type { Slot } from '../../workspace/process/command-slots.ts';
import type { OutputCapture } from '../../workspace/process/output.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import { maskFor, maskUnfinished } from '../secrets/secrets.ts';
import type { CommandQueue } from './command-queue.ts';
import { COMMAND_CHARS, type RunNow, SHOW_EVERY_MS, ShownRun } from './shown-run.ts';

/** Far more is masked than is shown, so that no secret is cut before it has been found. */
const OUTPUT_CHARS = { masked: 100_000, shown: 2_000 };

export interface Waiter {
  team: TeamRow;
  /** More may join while they wait. */
  agents: Iterable<string>;
  isMergeQueue?: boolean;
}

export interface TeamRun {
  team: TeamRow;
  kind: 'setup' | 'verify';
  command: string;
  output: OutputCapture;
  /** A line that stays below the live output, where more output cannot push it out of sight. Empty if there is none. */
  notice(): string;
  signal: AbortSignal;
  /** Whether it is what a worktree waits for. */
  serves(worktree: Worktree): boolean;
}

/** One worker's runs of `setup` and `verify`: gives each a core, and shows it to its team and to any other that waits. */
export class TeamRuns {
  readonly #worker: string;
  readonly #store: Store;
  readonly #queue: CommandQueue;
  readonly #waiters = new Map<Worktree, Waiter>();

  constructor(worker: string, store: Store, queue: CommandQueue) {
    this.#worker = worker;
    this.#store = store;
    this.#queue = queue;
  }

  /** Until `work` is over, `waiter` shows as waiting for any run that serves its worktree. */
  async waitIn<T>(worktree: Worktree, waiter: Waiter, work: () => Promise<T>): Promise<T> {
    this.#waiters.set(worktree, waiter);
    return work().finally(() => this.#waiters.delete(worktree));
  }

  async run(run: TeamRun, start: (onStart: Slot['onStart']) => Promise<CommandEnd>): Promise<CommandEnd> {
    const views = new Map<string, { team: TeamRow; shown: ShownRun }>();
    const queuedAt = performance.now();
    let status: RunNow['status'] = 'queued';
    const show = (): void => {
      for (const { team } of [run, ...this.#waitersOf(run)]) {
        const since = status === 'queued' && team === run.team ? queuedAt : performance.now();
        if (!views.has(team.id)) views.set(team.id, { team, shown: new ShownRun(this.#store, team.id, status, since) });
      }
      for (const { team, shown } of views.values()) shown.update(this.#stateOf(run, status, team));
    };

    const timer = setInterval(show, SHOW_EVERY_MS);
    let end: CommandEnd = { kind: 'aborted' };
    try {
      const slot = await this.#queue.take({ command: run.command, use: run.kind }, run.signal);
      if (!slot) return end;
      status = 'running';
      show();
      end = await start(slot.onStart).finally(slot.release);
      return end;
    } finally {
      clearInterval(timer);
      const outcome: RunOutcome = end.kind === 'aborted' ? 'stopped' : succeeded(end) ? 'passed' : 'failed';
      await Promise.all(
        [...views.values()].map(({ team, shown }) => shown.end(this.#stateOf(run, status, team), outcome)),
      );
    }
  }

  #waitersOf({ serves }: TeamRun): Waiter[] {
    return [...this.#waiters].flatMap(([worktree, waiter]) => (serves(worktree) ? [waiter] : []));
  }

  #stateOf(run: TeamRun, status: RunNow['status'], viewer: TeamRow): RunNow {
    const waiting = this.#waitersOf(run).filter(({ team }) => team.id === viewer.id);
    const latest = maskUnfinished(run.team, run.output.latest(OUTPUT_CHARS.masked)).trimEnd();
    const output = maskFor(viewer, [latest, run.notice()].filter(Boolean).join('\n'));
    return {
      worker: this.#worker,
      kind: run.kind,
      command: firstLine(run.command, COMMAND_CHARS),
      status,
      agents: [...new Set(waiting.flatMap(({ agents }) => [...agents]))],
      holdsMergeQueue: run.kind === 'verify' || waiting.some(({ isMergeQueue }) => isMergeQueue),
      output: tailOf(output, OUTPUT_CHARS.shown).trimEnd(),
    };
  }
}
