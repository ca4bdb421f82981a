import type { ReactNode } from 'react';
import type { Need, TeamPullRequest, TeamSummary } from '../../../client/index.ts';
import { stateOfPullRequest } from '../../../schema/teams/pull-request-text.ts';
import { describeNeeds } from '../../../schema/teams/summary-text.ts';
import { inPageWords } from '../../data/words.ts';
import { dollars, duration, moment } from '../../format.ts';
import { Link, teamPath } from '../../router.tsx';
import { TeamActions } from '../../team/team-actions.tsx';
import { LongName } from '../../ui/long-name.tsx';
import { withoutMarks } from '../../ui/markdown-tree.ts';
import { Status } from '../../ui/status.tsx';
import { startersOf } from './filter.ts';

/** The team's view in which a person deals with it. The rest is on the overview. */
const VIEW_OF_NEED: Partial<Record<Need['kind'], string>> = {
  failed_task: 'tasks',
  failed_agent: 'agents',
  review: 'report',
};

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
      <div className="actions">
        <TeamActions team={team} className="small" />
      </div>
    </li>
  );
}

function NeedLine({ team }: { team: TeamSummary }): ReactNode {
  const told = describeNeeds(team.needs, moment);
  if (!told) {
    const outcome = team.status === 'stopped' ? team.reason : withoutMarks(team.result ?? '');
    return <div className="team-need muted">{outcome}</div>;
  }
  const { first, words } = told;
  const detail = told.detail && inPageWords(told.detail);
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

function PullRequestLink(pull: TeamPullRequest): ReactNode {
  return (
    <a href={pull.url} target="_blank" rel="noreferrer">
      Pull request #{pull.number}, {stateOfPullRequest(pull)}
    </a>
  );
}
