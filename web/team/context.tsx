import type { ReactNode } from 'react';
import { Meter } from '../charts/meter.tsx';
import { useCall } from '../data/query.ts';
import type { Member } from '../data/team-log.ts';
import { compact, percent } from '../format.ts';
import { Facts } from '../ui/panel.tsx';
import { Loaded } from '../ui/states.tsx';
import { useTeam } from './scope.tsx';

export function ContextUse({ member: { contextTokens, contextWindow } }: { member: Member }): ReactNode {
  if (!contextWindow) return <span />;
  return (
    <span className="number" title={`${compact(contextTokens)} of ${compact(contextWindow)} tokens of context`}>
      {compact(contextTokens)} <Meter share={contextTokens / contextWindow} label="Context window in use" />
    </span>
  );
}

/** Where an agent's tokens go, and why its cache missed. */
export function ContextDetail({ member }: { member: Member }): ReactNode {
  const { name, turns, contextTokens } = member;
  const query = useCall(
    'getContext',
    { team: useTeam().team.name, agent: name },
    { revision: `${turns} ${contextTokens}` },
  );
  return (
    <Loaded query={query} what="the context">
      {({ tokens, window, parts, compactions, cacheHitRate, cacheMisses }) => {
        const share = (part: number): ReactNode => (
          <>
            <Meter share={part / (tokens || 1)} label="Share of the context" tone="active" /> {compact(part)}
          </>
        );
        return (
          <Facts
            of={{
              'In use': `${compact(tokens)} of ${compact(window)} tokens`,
              'System prompt': share(parts.system),
              Tools: share(parts.tools),
              Instructions: share(parts.instructions),
              Skills: share(parts.skills),
              Conversation: share(parts.conversation),
              Compactions: compactions,
              'Cache hits': percent(cacheHitRate),
              'Cache misses':
                cacheMisses.length > 0 &&
                cacheMisses.map(({ step, detail }) => <p key={step}>{`Step ${step}: ${detail}`}</p>),
            }}
          />
        );
      }}
    </Loaded>
  );
}
