import { type ReactNode, useCallback, useEffect, useEffectEvent, useMemo, useRef, useState } from 'react';
import type { Member } from '../data/team-log.ts';
import { type Part, partsOf, useTurns } from '../data/transcript.ts';
import { teamPath } from '../router.tsx';
import { Text } from '../ui/limits.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { doingOf } from './agent-tree.tsx';
import { useTeam } from './scope.tsx';
import { turnOf, useAgentInAddress, useAnchor } from './transcript-address.ts';
import { STEP_TURNS, usePlace, WINDOW_TURNS } from './transcript-place.ts';
import { SearchBar, useHighlights, useSearch } from './transcript-search.tsx';
import { PartView, RestartMark, TurnRow } from './transcript-turn.tsx';

export function Transcript({ member }: { member: Member }): ReactNode {
  const { team } = useTeam();
  const place = usePlace(team.id, member);
  const { scroller, first } = place;
  const [words, setWords] = useState('');
  const path = teamPath(team.name, 'agents', member.name);
  useAgentInAddress(team.name, member.name);
  const [anchor, mark] = useAnchor(path, member, place);
  const marked = anchor && turnOf(anchor, member);

  // With some turns to spare, earlier ones show at once, and the first results in view have their calls.
  const query = useTurns(team.name, member, words ? 1 : Math.max(1, first - STEP_TURNS));
  const parts = useMemo(() => query.value && partsOf(query.value), [query.value]);
  const readFrom = query.value?.[0]?.index ?? 1;
  const lastTurn = query.value?.at(-1)?.index ?? 0;
  const last = Math.min(first + WINDOW_TURNS - 1, lastTurn);

  const search = useSearch(words, readFrom === 1 ? parts : undefined);
  const showMatch = useEffectEvent((_visit: string) => search.current && place.goTo(search.current.turn));
  const [visit, setVisit] = useState('');
  useEffect(() => {
    showMatch(search.visit);
    setVisit(search.visit);
  }, [search.visit]);
  useHighlights(scroller, words, visit);

  // A turn that holds nothing but results is shown with their calls.
  const markedPart = parts?.find(({ turn }) => turn === marked) ?? parts?.find((part) => part.resultTurn === marked);
  const markedTurn = marked && markedPart?.turn;
  const showCall = useEffectEvent((turn?: number | null) => {
    if (turn && turn !== marked && place.turn === marked) place.goTo(turn);
  });
  useEffect(() => void showCall(markedTurn), [markedTurn]);

  // The same function at each draw, so that a part is drawn again only when it changes.
  const choose = useRef(place.choose);
  choose.current = place.choose;
  const onChoose = useCallback((part: string, isOpen: boolean) => choose.current(part, isOpen), []);

  function rows(all: Part[]): ReactNode {
    if (lastTurn === 0) return <Empty title="It has had nothing to do yet" />;
    const inWindow = all.filter(({ turn }) => turn >= first && turn <= last);
    const indexes = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
    return indexes.flatMap((index) => {
      const own = inWindow.filter(({ turn }) => turn === index);
      const restart = member.marks.restarts.get(index);
      return [
        own.length > 0 && (
          <TurnRow
            key={index}
            path={path}
            index={index}
            steps={query.value?.[index - readFrom]?.steps ?? []}
            at={member.marks.times.get(index)}
            isMarked={index === markedTurn}
            onMark={mark}
          >
            {own.map(({ key, ...part }) => (
              <PartView
                key={key}
                id={key}
                {...part}
                isMatch={key === search.current?.key}
                choice={place.choices.get(key)}
                onChoose={onChoose}
              />
            ))}
          </TurnRow>
        ),
        restart && <RestartMark key={`after ${index}`} restart={restart} />,
      ];
    });
  }

  const isRead = readFrom <= first;
  return (
    <>
      <search className="transcript-tools">
        <SearchBar words={words} onWords={setWords} search={search} />
        <button type="button" className="small end" onClick={() => place.goTo(1)}>
          Start
        </button>
        <button type="button" className="small" onClick={place.follow}>
          End
        </button>
      </search>
      {parts && anchor && (marked ?? 0) > Math.max(lastTurn, member.marks.last) && (
        <p className="notice attention">
          There is no {anchor.kind} {anchor.number} in this transcript.
        </p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it. */}
      <div ref={scroller} className="transcript" tabIndex={0} onScroll={place.onScroll}>
        {isRead && first > 1 && (
          <button type="button" className="more" onClick={() => place.slide(-STEP_TURNS)}>
            Show earlier turns
          </button>
        )}
        <Loaded query={{ value: isRead ? parts : undefined, error: query.error }} what="the transcript">
          {rows}
        </Loaded>
        {isRead && last < lastTurn && (
          <button type="button" className="more" onClick={() => place.slide(STEP_TURNS)}>
            Show later turns
          </button>
        )}
        {parts && last === lastTurn && <Latest member={member} lastTurn={lastTurn} />}
      </div>
    </>
  );
}

/** What the events have told since the last turn was read. */
function Latest({ member, lastTurn }: { member: Member; lastTurn: number }): ReactNode {
  const { log, runs } = useTeam();
  const { liveText, status, replies } = member;
  const reply = replies.at(-1);
  return (
    <div className="turn">
      <div className="parts">
        {reply?.text && reply.index > lastTurn && <Text text={reply.text} />}
        {liveText ? (
          <div className="prose live">{liveText}</div>
        ) : (
          (status === 'running' || status === 'waiting') && <p className="muted">{doingOf(member, log, runs)}</p>
        )}
      </div>
    </div>
  );
}
