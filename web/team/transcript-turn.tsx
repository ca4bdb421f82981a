import { type MouseEvent, memo, type ReactNode } from 'react';
import { firstLine } from '../../schema/basics/text.ts';
import { outputOf, type Part, type ToolUse, toldIn } from '../data/transcript.ts';
import type { Restart } from '../data/turn-marks.ts';
import { compact, inWords, moment } from '../format.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text } from '../ui/limits.tsx';
import { LongName } from '../ui/long-name.tsx';
import { CallInput, gistOf } from '../ui/tool-call.tsx';
import { type Anchor, hashOf } from './transcript-address.ts';

const Time = ({ at }: { at: string }): ReactNode => (
  <time dateTime={at} title={new Date(at).toLocaleString()}>
    {moment(at)}
  </time>
);

interface TurnProps {
  /** The agent's own path. */
  path: string;
  index: number;
  steps: number[];
  at?: string;
  isMarked: boolean;
  onMark(anchor: Anchor): void;
  children: ReactNode;
}

export function TurnRow({ path, index, steps, at, isMarked, onMark, children }: TurnProps): ReactNode {
  const [step] = steps;
  const anchor: Anchor = step === undefined ? { kind: 'turn', number: index } : { kind: 'step', number: step };
  const number = steps.length > 1 ? `${step}–${steps.at(-1)}` : step;
  // The turn is in view already, so only the address changes.
  const onClick = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    onMark(anchor);
  };
  return (
    <div id={`turn-${index}`} className="turn" data-turn={index} aria-current={isMarked ? 'location' : undefined}>
      <div className="stamp">
        <a href={path + hashOf(anchor)} aria-label={number ? `Step ${number}` : 'Link to this place'} onClick={onClick}>
          {number ?? '#'}
        </a>
        {at && <Time at={at} />}
      </div>
      <div className="parts">{children}</div>
    </div>
  );
}

const CAUSES = {
  full: 'as the context was nearly full',
  overflow: 'as the context had overflowed',
  request: 'on request',
  'session-lost': "as the agent's own session was lost",
};

export function RestartMark({ restart: { type, data, at } }: { restart: Restart }): ReactNode {
  return (
    <p className="restart">
      <Time at={at} />{' '}
      {type === 'agent.cleared'
        ? 'Cleared. The agent no longer sees the turns above.'
        : `Compacted from ${compact(data.tokensBefore)} tokens, ${CAUSES[data.cause]}. The agent now has only a summary of the turns above.`}
    </p>
  );
}

interface PartProps extends Omit<Part, 'key'> {
  id: string;
  /** The current match of a search is open, with none of its text cut. */
  isMatch: boolean;
  choice?: boolean;
  onChoose(part: string, isOpen: boolean): void;
}

export const PartView = memo(function PartView(props: PartProps): ReactNode {
  return (
    <div key={String(props.isMatch)} className={props.isMatch ? 'part match' : 'part'}>
      <Content {...props} />
    </div>
  );
});

function Content({ id, role, block, result, resultStep, isMatch, choice, onChoose }: PartProps): ReactNode {
  const chars = (usual?: number): number | undefined => (isMatch ? Number.POSITIVE_INFINITY : usual);
  const fold = (className: string, summary: ReactNode, content: ReactNode, isUsuallyOpen?: boolean): ReactNode => (
    <Disclosure
      className={className}
      summary={summary}
      startsOpen={isMatch || (choice ?? isUsuallyOpen)}
      onChoose={(isOpen) => onChoose(id, isOpen)}
    >
      {content}
    </Disclosure>
  );
  const aside = (title: string, text: string): ReactNode =>
    fold('aside', <span>{`${title}: ${firstLine(text, 160)}`}</span>, <Text text={text} chars={chars()} />);

  switch (block.type) {
    case 'text': {
      if (role === 'assistant') return <Text text={block.text} chars={chars()} />;
      const { kind, label, text } = toldIn(block.text);
      if (kind === 'reminder') return aside(label, text);
      return (
        <div className="told">
          <small>{label}</small>
          <Text text={text} chars={chars()} />
        </div>
      );
    }
    case 'thinking':
      return aside('Thinking', block.thinking);
    case 'tool_use':
      return fold(
        'call',
        <>
          <strong>{block.name}</strong>
          <Gist call={block} />
          {resultStep && <span className="muted end">ended after step {resultStep}</span>}
          {result?.is_error && <span className="ink bad end">failed</span>}
          {!result && <span className="muted end">no result yet</span>}
        </>,
        <>
          {/* A plan's result is the same steps, as a checklist. */}
          {block.name !== 'Plan' && <CallInput {...block} except="file_path" isWhole={isMatch} />}
          {result && <Text kind="code" text={outputOf(result)} chars={chars(1_200)} />}
        </>,
        ['Edit', 'Write'].includes(block.name) || result?.is_error,
      );
    // Once its call has been read, it is shown with that.
    case 'tool_result':
      return aside('Result of an earlier call', outputOf(block));
    default:
      return <small>({inWords(block.type)})</small>;
  }
}

function Gist({ call }: { call: ToolUse }): ReactNode {
  const gist = gistOf(call);
  return <code>{/\s/.test(gist) ? gist : <LongName name={gist} />}</code>;
}
