import type { ReactNode } from 'react';
import type { Review } from '../../client/index.ts';
import { describeVerdict } from '../../schema/teams/review-text.ts';
import { Text } from '../ui/limits.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Badge } from '../ui/status.tsx';

export function ReviewText({ review }: { review: Review }): ReactNode {
  const { handover, summary, findings } = review;
  return (
    <div className="review">
      <span className="verdict">{describeVerdict(review)}</span>
      {handover && <Text text={handover} />}
      {summary && <Markdown text={summary} />}
      {[...findings.entries()].map(([position, { blocking, file, line, problem }]) => (
        <div key={position} className="finding">
          <span className="actions">
            <Badge tone={blocking ? 'bad' : 'quiet'}>{blocking ? 'blocking' : 'remark'}</Badge>
            {file !== null && <code>{line === null ? file : `${file}:${line}`}</code>}
          </span>
          <Markdown text={problem} />
        </div>
      ))}
    </div>
  );
}
