import type { ReactNode } from 'react';
import { firstLine } from '../../schema/basics/text.ts';
import { moment } from '../format.ts';
import { useSome } from '../ui/limits.tsx';
import { Panel } from '../ui/panel.tsx';
import { MemberLink, useTeam } from './scope.tsx';

/** The mail that timers will send, soonest first. */
export function Schedules(): ReactNode {
  const ahead = [...useTeam().log.schedules.values()].flatMap(({ nextAt, ...rest }) =>
    nextAt ? [{ ...rest, nextAt }] : [],
  );
  const [shown, more] = useSome(
    ahead.sort((a, b) => a.nextAt.localeCompare(b.nextAt)),
    4,
  );
  if (ahead.length === 0) return null;
  return (
    <Panel title="Schedules">
      {shown.map(({ id, nextAt, to, description, prompt, cron }) => (
        <div key={id} className="row">
          <time dateTime={nextAt}>{moment(nextAt)}</time>
          <MemberLink name={to} />
          <span className="grow">{firstLine(description ?? prompt, 120)}</span>
          <code className="muted">{cron}</code>
        </div>
      ))}
      {more}
    </Panel>
  );
}
