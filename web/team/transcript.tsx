import { memo, type ReactNode, type UIEvent, useLayoutEffect, useRef, useState } from 'react';
import { firstLine } from '../../schema/basics/text.ts';
import type { Block } from '../../schema/models/transcript.ts';
import { collect, useQuery } from '../data/query.ts';
import { useClient } from '../data/session.ts';
import type { Member } from '../data/team-log.ts';
import { inWords } from '../format.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text } from '../ui/limits.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { CallInput, gistOf } from '../ui/tool-call.tsx';
import { doingOf } from './agent-tree.tsx';
import { useTeam } from './scope.tsx';

interface Turn {
  index: number;
  role: 'user' | 'assistant';
  content: Block[];
}

type ToolUse = Extract<Block, { type: 'tool_use' }>;
type ToolResult = Extract<Block, { type: 'tool_result' }>;

const TURNS = 40;
const NEAR_END_PX = 60;

export function Transcript({ member }: { member: Member }): ReactNode {
  const { team, runs } = useTeam();
  const client = useClient();
  const lastReply = member.replies.at(-1);
  // The window slides with the conversation, until a person scrolls up to read.
  const [heldAfter, setHeldAfter] = useState<number | null>(null);
  const after = heldAfter ?? Math.max(0, (lastReply?.index ?? 0) - TURNS);

  const query = useQuery(
    ['transcript', team.name, member.name],
    async (signal): Promise<Turn[]> => {
      // Only the last turn can still grow, so those before it need not be read again.
      const settled = (query.value ?? []).slice(0, -1).filter(({ index }: Turn) => index > after);
      const kept: Turn[] = settled[0]?.index === after + 1 ? settled : [];
      const request = { team: team.name, agent: member.name, query: { cursor: String(after + kept.length) }, signal };
      return [...kept, ...((await collect(client.list('getTranscript', request))) as Turn[])];
    },
    { revision: `${after} ${member.lastSeq} ${member.liveText !== ''}` },
  );

  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (heldAfter === null) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  });
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: UIEvent): void =>
    setHeldAfter(scrollHeight - scrollTop - clientHeight < NEAR_END_PX ? null : after);

  const isUnread = lastReply && lastReply.index > (query.value?.at(-1)?.index ?? Number.POSITIVE_INFINITY);
  return (
    <div ref={scroller} className="transcript" onScroll={onScroll}>
      {after > 0 && (
        <button type="button" className="more" onClick={() => setHeldAfter(Math.max(0, after - TURNS))}>
          Show earlier turns
        </button>
      )}
      <Loaded query={query} what="the transcript">
        {(turns) => (turns.length === 0 ? <Empty title="It has had nothing to do yet" /> : blocksOf(turns))}
      </Loaded>
      {isUnread && lastReply.text && <Text text={lastReply.text} />}
      {member.liveText ? (
        <div className="prose live">{member.liveText}</div>
      ) : (
        (member.status === 'running' || member.status === 'waiting') && <p className="muted">{doingOf(member, runs)}</p>
      )}
    </div>
  );
}

/** Where calls overlap, a result can come many turns after its call. */
function blocksOf(turns: Turn[]): ReactNode {
  const results = new Map<ToolUse, ToolResult>();
  const latestCalls = new Map<string, ToolUse>();
  for (const block of turns.flatMap(({ content }) => content)) {
    if (block.type === 'tool_use') latestCalls.set(block.id, block);
    if (block.type !== 'tool_result') continue;
    const call = latestCalls.get(block.tool_use_id);
    if (call) results.set(call, block);
  }
  return turns.flatMap(({ index, role, content }) =>
    [...content.entries()].map(([position, block]) => (
      <TurnBlock
        key={`${index}.${position}`}
        role={role}
        block={block}
        result={block.type === 'tool_use' ? results.get(block) : undefined}
      />
    )),
  );
}

const TurnBlock = memo(function TurnBlock({
  role,
  block,
  result,
}: Pick<Turn, 'role'> & { block: Block; result?: ToolResult }): ReactNode {
  switch (block.type) {
    case 'text':
      return role === 'user' ? <Told text={block.text} /> : <Text text={block.text} />;
    case 'thinking':
      return block.thinking && <Aside title="Thinking" text={block.thinking} />;
    case 'tool_use':
      return <ToolCall call={block} result={result} />;
    // It is shown with its call.
    case 'tool_result':
      return null;
    default:
      return <small>({inWords(block.type)})</small>;
  }
});

/** What an agent was told. The tags are Muster's own: no one else's text can begin with them. */
function Told({ text }: { text: string }): ReactNode {
  const reminder = /^<system-reminder>\n(.*)\n<\/system-reminder>$/s.exec(text)?.[1];
  if (reminder !== undefined) return <Aside title="Muster" text={reminder} />;
  const [, from, type = '', content = text] =
    /^<team-mail from="([^"]+)" type="(\w+)"[^>]*>\n(.*)\n<\/team-mail>$/s.exec(text) ?? [];
  return (
    <div className="told">
      <small>{from ? `${inWords(type)} from ${from}` : 'prompt'}</small>
      <Text text={content} />
    </div>
  );
}

function Aside({ title, text }: { title: string; text: string }): ReactNode {
  return (
    <Disclosure className="aside" summary={<span>{`${title}: ${firstLine(text, 160)}`}</span>}>
      <Text text={text} />
    </Disclosure>
  );
}

function outputOf({ content = '' }: ToolResult): string {
  if (typeof content === 'string') return content;
  return content.map((part) => (part.type === 'text' ? part.text : `(${inWords(part.type)})`)).join('\n');
}

function ToolCall({ call, result }: { call: ToolUse; result?: ToolResult }): ReactNode {
  const summary = (
    <>
      <strong>{call.name}</strong>
      <code>{gistOf(call)}</code>
      {result?.is_error && <span className="ink bad end">failed</span>}
      {!result && <span className="muted end">no result yet</span>}
    </>
  );
  return (
    <Disclosure
      className="call"
      startsOpen={['Edit', 'Write'].includes(call.name) || result?.is_error}
      summary={summary}
    >
      {/* A plan's result is the same steps, as a checklist. */}
      {call.name !== 'Plan' && <CallInput {...call} except="file_path" />}
      {result && <Text kind="code" text={outputOf(result)} chars={1_200} />}
    </Disclosure>
  );
}
