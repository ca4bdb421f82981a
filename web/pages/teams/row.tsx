import type { MouseEvent, ReactNode } from 'react';
import type { TeamPullRequest, TeamSummary } from '../../../client/index.ts';
import { inPageWords } from '../../data/words.ts';
import { dollars, duration } from '../../format.ts';
import { Link, teamPath } from '../../router.tsx';
import { TeamActions } from '../../team/team-actions.tsx';
import { LongName } from '../../ui/long-name.tsx';
import { withoutMarks } from '../../ui/markdown-tree.ts';
import { Status } from '../../ui/status.tsx';
import { startersOf } from './filter.ts';
import { needsToShow, VIEW_OF_NEED, wordsFor } from './need-words.ts';

/** A dismissed row leaves at once, so the second click of a double-click would reach the next team's button. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

export function TeamRow({ team, now }: { team: TeamSummary; now: number }): ReactNode {
  const { name, goal, repo, pullRequest } = team;
  const starters = startersOf(team).map(([, label]) => label);
  return (
    <li className="team-row" aria-label={name}>
      <div className="team-title">
        <Link to={teamPath(name)}>
          <LongName name={name} />
        </Link>
        <Status of={team} />
        {team.dismissedAt && <span className="tag">dismissed</span>}
      </div>
      <p className={goal ? 'team-goal' : 'team-goal muted'} title={goal ?? undefined}>
        {goal?.replace(/\n\s*\n/g, ' · ') ?? 'No goal'}
      </p>
      <NeedLine team={team} />
      <small className="team-facts">
        {pullRequest && <PullRequestLink {...pullRequest} />}
        <span className="team-repo">{repo ? <LongName name={repo} /> : 'A repository of its own'}</span>
        <span title={team.createdBy?.email}>by {starters.join(', ')}</span>
      </small>
      <small className="team-figures">
        <span>{dollars(team.costUsd)}</span>
        <time dateTime={team.updatedAt}>{duration(now - Date.parse(team.updatedAt)).split(' ')[0]} ago</time>
      </small>
      <div className="actions" onClickCapture={ignoreSecondClick}>
        <TeamActions team={team} className="small" />
      </div>
    </li>
  );
}

function NeedLine({ team }: { team: TeamSummary }): ReactNode {
  const needs = needsToShow(team.needs);
  const [first] = needs;
  if (!first) {
    const outcome = team.status === 'stopped' ? team.reason : withoutMarks(team.result ?? '');
    return <div className="team-need muted">{outcome}</div>;
  }
  const words = needs.map(wordsFor).join(' · ');
  // The page's words for these say it all.
  const detail =
    first.kind === 'no_worker' || first.kind === 'red_ci' ? null : first.detail && inPageWords(first.detail);
  return (
    <div className="team-need muted" title={[words, detail].filter(Boolean).join('\n')}>
      <Link
        to={teamPath(team.name, VIEW_OF_NEED[first.kind] ?? '')}
        className={`ink ${first.needsPerson ? 'attention' : 'held'}`}
      >
        {words}
      </Link>{' '}
      {detail}
    </div>
  );
}

function PullRequestLink({ number, url, state, draft }: TeamPullRequest): ReactNode {
  return (
    <a href={url} target="_blank" rel="noreferrer">
      Pull request #{number}, {state === 'open' && draft ? 'draft' : state}
    </a>
  );
}
