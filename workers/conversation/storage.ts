// Keeps a conversation in memory equal to its stored transcript.

import type { Block, Preamble, Role, Turn } from '../../schema/models/transcript.ts';
import {
  adoptPreamble,
  appendEntry,
  readPreamble,
  readTurns,
  storePreamble,
} from '../../store/conversation/transcript.ts';
import type { AgentRun, Commit } from '../run/agent-run.ts';
import { Conversation } from './conversation.ts';

export interface TurnCommit extends Commit {
  append(role: Role, content: Block[]): void;
}

interface Open {
  run: AgentRun;
  conversation: Conversation;
}

/** A new agent is given the system prompt and tools that it will keep. */
export async function loadConversation(
  run: AgentRun,
  firstPreamble: () => Promise<Preamble> | Preamble,
): Promise<Conversation> {
  const { id, preamble: hash, contextStart, turnIndex } = run.agent;
  const preamble = hash === null ? await firstPreamble() : await readPreamble(run.db, hash);
  if (hash === null) await savePreamble(run, preamble);
  return new Conversation(preamble, contextStart, await readTurns(run.db, id, contextStart, turnIndex));
}

/** A commit that may add to the transcript, or restart it. The conversation follows once that has committed. */
export async function commitTurns<T>(
  { run, conversation }: Open,
  work: (commit: TurnCommit) => Promise<T> | T,
): Promise<T> {
  const appended: Turn[] = [];
  const value = await run.commit(({ tx, agent }) => {
    const append = (role: Role, content: Block[]): void => {
      appended.push({ role, content });
      appendEntry(tx, agent, role, content);
    };
    return work({ tx, agent, append });
  });
  for (const { role, content } of appended) conversation.append(role, content);
  conversation.startAfter(run.agent.contextStart);
  return value;
}

/** A tool that is loaded already keeps the declaration that the model has seen. */
export async function loadTools({ run, conversation }: Open, declarations: Preamble['tools']): Promise<void> {
  const { preamble } = conversation;
  const loaded = [...(preamble.loaded ?? [])];
  for (const tool of declarations) if (!loaded.some(({ name }) => name === tool.name)) loaded.push(tool);
  if (loaded.length === (preamble.loaded?.length ?? 0)) return;
  await savePreamble(run, { ...preamble, loaded });
  conversation.preamble = { ...preamble, loaded };
}

async function savePreamble(run: AgentRun, preamble: Preamble): Promise<void> {
  const hash = await storePreamble(run.db, preamble);
  await run.commit(({ tx, agent }) => adoptPreamble(tx, agent, hash));
}
