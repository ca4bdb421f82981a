// One prompt, from its sending to its end. Everything that the agent reports or asks is dealt with in turn, so no two
// things ever touch its files or its row at once.

import type { PromptResponse } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { awakeDeadline } from '../../../schema/basics/awake-time.ts';
import { hasUrgentNotice } from '../../../store/agents/conclude.ts';
import { turnLimitReached } from '../../../store/guards/turns.ts';
import { holdStepForHooks } from '../../../store/hooks/triggers.ts';
import { hasUnreadMail } from '../../../store/mail/inbox.ts';
import type { Signal } from '../../../store/queue/bus.ts';
import { isHalted } from '../../../store/teams/halt.ts';
import { type AgentEvent, turnAway } from '../../acp/events.ts';
import { type LiveAgent, newPromptState } from '../../acp/live-agent.ts';
import { Trouble } from '../../acp/trouble.ts';
import { commitTurns } from '../../conversation/storage.ts';
import { runDueHooks } from '../../hooks/run.ts';
import { PARKED } from '../../run/agent-run.ts';
import { liveText, type Preview } from '../../run/live-text.ts';
import { maskFor, maskUnfinished } from '../../secrets/secrets.ts';
import { type AcpAgent, withKeys } from './acp-agent.ts';
import { asPrompt, takeNewsFor } from './compose.ts';
import { answerRequest } from './consent.ts';
import { answerCall } from './team-calls.ts';
import { recordPendingCalls, takeUpdate } from './updates.ts';

/** How often the database is asked for mail or a pause, in case the signal was lost. */
const LOOK_MS = 1_000;
/** For an agent to stop, and say what it has spent. */
const CANCEL_MS = 2_000;
const STEERING_MS = 30_000;
const NEWS = ['message.sent', 'team.status', 'team.updated', 'task.updated'];

const Injected = z.object({ outcome: z.literal('injected') });

export type Ending =
  | { kind: 'answered'; response: PromptResponse }
  | { kind: 'trouble'; trouble: Trouble; response?: PromptResponse }
  /** By Muster, which goes on with it later, if at all. */
  | { kind: 'cancelled'; response?: PromptResponse };

export function sendPrompt({ session }: AcpAgent, live: LiveAgent, texts: string[]): void {
  const { events } = live.process;
  live.prompt = newPromptState(session.unconfirmed.length);
  events.open();
  live.process
    .ask((peer) => peer.request('session/prompt', { sessionId: live.session.id, prompt: asPrompt(texts) }))
    .then(
      (response) => events.add({ kind: 'answered', response }),
      (trouble: Trouble) => events.add({ kind: 'trouble', trouble }),
    );
}

/** Returns PARKED when the agent has given up its lease, with the prompt still under way. */
export async function followPrompt(acp: AcpAgent, live: LiveAgent): Promise<Ending | typeof PARKED> {
  const { run, worker, program } = acp;
  const { events } = live.process;
  const preview = maskedPreview(acp);
  let nextLook = 0;
  const lookNow = (): void => {
    nextLook = 0;
    events.wake();
  };
  const unsubscribe = worker.store.bus.subscribe(`team:${run.team.id}`, (signal) => mayBeNews(signal) && lookNow());
  for (const signal of [run.signal, worker.draining]) signal.addEventListener('abort', lookNow);
  try {
    for (let silentMs = 0; ; ) {
      run.signal.throwIfAborted();
      if (performance.now() >= nextLook) {
        nextLook = performance.now() + LOOK_MS;
        await lookForNews(acp, live);
      }
      if (run.holdsLease && run.agent.hookState.due?.length) await runDueHooks(acp.hooks);
      if (!run.holdsLease) return PARKED;
      if (mustStop(acp, live)) return await cancel(acp, live, preview.add);

      const [since, waitMs] = [performance.now(), Math.min(LOOK_MS, program.silenceMs)];
      const event = await events.next(nextLook === 0 ? 0 : waitMs);
      // A wait counts for no more than was asked, so that time asleep does not.
      silentMs = event ? 0 : silentMs + Math.min(waitMs, performance.now() - since);
      if (silentMs >= program.silenceMs)
        return {
          kind: 'trouble',
          trouble: new Trouble('crash', `It said nothing for ${program.silenceMs} ms (silenceMs).`),
        };
      if (event?.kind === 'answered' || event?.kind === 'trouble') return event;
      if (event?.kind !== 'update' || event.update.sessionUpdate !== 'agent_message_chunk') preview.flush();
      if (event) await takeEvent(acp, live, event, preview.add);
      else await recordPendingCalls(acp, live);
      if (!run.holdsLease) return PARKED;
      if (event?.kind === 'permission' && live.prompt.wasRefused) lookNow();
    }
  } finally {
    preview.close();
    unsubscribe();
    for (const signal of [run.signal, worker.draining]) signal.removeEventListener('abort', lookNow);
  }
}

const mayBeNews = (signal: Signal): boolean =>
  signal.type === 'events' && (signal.events?.some(({ type }) => NEWS.includes(type)) ?? true);

function mustStop({ run: { agent, team }, worker }: AcpAgent, { prompt }: LiveAgent): boolean {
  if (isHalted(team) || worker.draining.aborted) return true;
  // Not every call gets a result, so this cannot wait for none to be open.
  const isAfterResult = prompt.rounds > 0 && agent.lastRole === 'user';
  return agent.shutdownAgreed || (isAfterResult && turnLimitReached(agent, team) !== null);
}

async function takeEvent(
  acp: AcpAgent,
  live: LiveAgent,
  event: AgentEvent,
  onText: (text: string) => void,
): Promise<void> {
  if (event.kind === 'update') return takeUpdate(acp, live, event.update, onText);
  let isAnswered = false;
  try {
    if (event.kind === 'tool') await answerCall(acp, live, event);
    isAnswered = event.kind !== 'permission' || (await answerRequest(acp, live, event));
  } finally {
    // It is looked at again when the agent wakes, or turned away when its process ends.
    if (!isAnswered) live.process.events.putBack(event);
  }
}

/** Brings the agent's row up to date, and steers in what has come for it, if it can be steered. */
async function lookForNews(acp: AcpAgent, live: LiveAgent): Promise<void> {
  const { prompt, session, process } = live;
  const texts = await commitTurns(acp, async (commit) => {
    const { tx, agent } = commit;
    // Word of a subagent's work waits for the end of the turn, when its files can be merged.
    if (!session.canSteer || prompt.unsent > 0 || isHalted(tx.team) || agent.incoming) return [];
    const wasRefused = agent.notices.some(({ kind }) => kind === 'permission-refused');
    const isDue = wasRefused || hasUrgentNotice(agent) || (await hasUnreadMail(tx, agent));
    return isDue && !(await holdStepForHooks(tx, agent)) ? takeNewsFor(acp, commit, session) : [];
  });
  if (texts.length === 0) return;
  // Without this, news that comes just too late would start a turn that no one follows.
  const _meta = { steering: { idleBehavior: 'promptRequired' } };
  const reply = await process
    .askWithin(STEERING_MS, acp.run.signal, (peer) =>
      peer.request('_session/steering', { sessionId: session.id, prompt: asPrompt(texts), _meta }),
    )
    .catch((error: unknown) => (error instanceof Trouble ? null : Promise.reject(error)));
  const isInjected = Injected.safeParse(reply).success;
  // The next round may come of a request that was under way already.
  prompt.readByRound.push(...texts.map(() => (isInjected ? prompt.rounds + 2 : Number.POSITIVE_INFINITY)));
  if (!isInjected) prompt.unsent = texts.length;
}

/** Asks the agent to stop, and takes in what it still reports. */
async function cancel(acp: AcpAgent, live: LiveAgent, onText: (text: string) => void): Promise<Ending> {
  const { process, session } = live;
  const outOfTime = awakeDeadline(CANCEL_MS);
  await process
    .ask((peer) => peer.notify('session/cancel', { sessionId: session.id }))
    .catch((error: unknown) => (error instanceof Trouble ? null : Promise.reject(error)));
  while (!outOfTime.aborted) {
    const event = await process.events.next(100);
    if (event?.kind === 'trouble') break;
    if (event?.kind === 'answered') return { ...event, kind: 'cancelled' };
    if (event?.kind === 'update') await takeUpdate(acp, live, event.update, onText);
    else if (event) turnAway(event);
  }
  return { kind: 'cancelled' };
}

/** Holds back what may be the start of a secret. */
function maskedPreview(acp: AcpAgent): Preview {
  const { run, worker } = acp;
  const preview = liveText(worker.store.bus, run);
  let held = '';
  return {
    ...preview,
    add(text) {
      const team = withKeys(acp);
      const [whole, safe] = [maskFor(team, held + text), maskUnfinished(team, held + text)];
      held = whole.slice(safe.length);
      preview.add(safe);
    },
  };
}
