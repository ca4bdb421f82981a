import type { ReactNode } from 'react';
import type { Schedule } from '../../schema/teams/schedule.ts';
import { timeIn } from '../../schema/teams/schedule-text.ts';
import { useNow } from '../data/now.ts';
import { duration } from '../format.ts';

export function NextTime({ nextAt, timezone }: Schedule): ReactNode {
  const now = useNow(30_000);
  if (nextAt === null) return 'It will not fire again.';
  const aheadMs = Date.parse(nextAt) - now;
  return (
    <time className="next-time" dateTime={nextAt}>
      {timeIn(nextAt, timezone)} <span className="muted">({aheadMs > 0 ? `in ${duration(aheadMs)}` : 'due now'})</span>
    </time>
  );
}
