import type { ReactNode } from 'react';
import type { Report, Team } from '../../client/index.ts';
import { counted } from '../../schema/basics/text.ts';
import { stateOfPullRequest } from '../../schema/teams/pull-request-text.ts';
import { branchCommand } from '../data/fetch-command.ts';
import { asJson, dollars, inWords, shortCommit } from '../format.ts';
import { CopyableCommand, CopyButton } from '../ui/copy.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text } from '../ui/limits.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { Badge, type Tone } from '../ui/status.tsx';
import { CheckOutput } from './merges-output.tsx';

export function Summary({ report: { team, verification, agents, markdown } }: { report: Report }): ReactNode {
  const { command, hint } = branchCommand(team, location.origin);
  return (
    <Panel title="Summary" aside={<CopyButton text={markdown} label="Copy the report" />}>
      <Facts
        of={{
          Result: team.result && <Markdown text={team.result} chars={20_000} />,
          Output: team.structuredOutput != null && <Text kind="code" text={asJson(team.structuredOutput)} />,
          'Pull request': (team.pullRequest || team.pullRequestOptions) && <PullRequest team={team} />,
          Branch: (
            <div className="spaced">
              <span>
                <code>{team.branch}</code> at <code>{shortCommit(team.head)}</code>
                {team.published ? ', published' : ', not published'}
                {team.push && (team.pushed ? ', pushed' : ', not pushed')}
              </span>
              <CopyableCommand command={command} label="Copy the command" />
              <small>{hint}</small>
            </div>
          ),
          Setup: team.setup && <code>{team.setup}</code>,
          Verify: verification ? (
            <Verification {...verification} />
          ) : (
            'There is no verify command, so Muster has tested nothing.'
          ),
          Base: team.baseCheck && <BaseCheck team={team} outcome={team.baseCheck} />,
          Cost: `${dollars(team.costUsd)} for ${counted(team.turns, 'turn')} by ${counted(agents.length, 'agent')}`,
        }}
      />
    </Panel>
  );
}

function PullRequest({ team: { pullRequest, forgeError } }: { team: Team }): ReactNode {
  return (
    <div className="spaced">
      {pullRequest ? (
        <span>
          <a href={pullRequest.url} target="_blank" rel="noreferrer">
            #{pullRequest.number}
          </a>
          , {stateOfPullRequest(pullRequest)}
        </span>
      ) : (
        'None has been opened yet.'
      )}
      {forgeError && <span className="ink bad">{forgeError}</span>}
    </div>
  );
}

function Verification({ command, passed, output, check }: NonNullable<Report['verification']>): ReactNode {
  const notPassed = check?.outcome === 'could_not_run' ? 'could not run' : 'fails';
  return (
    <div className="spaced">
      <span>
        <Badge tone={passed === null ? 'quiet' : passed ? 'good' : 'bad'}>
          {passed === null ? 'not run on this commit' : passed ? 'passes' : notPassed}
        </Badge>{' '}
        <code>{command}</code>
      </span>
      {passed === false && (check ? <CheckOutput id={check.id} /> : <Text kind="output" text={output} />)}
    </div>
  );
}

type Outcome = NonNullable<Team['baseCheck']>;

const TONES: Record<Outcome, Tone> = { pending: 'quiet', passed: 'good', failed: 'bad', could_not_run: 'bad' };

function BaseCheck({ team, outcome }: { team: Team; outcome: Outcome }): ReactNode {
  const { base, baseCheckId, baseCheckReason } = team;
  return (
    <div className="spaced">
      <span>
        <Badge tone={TONES[outcome]}>{inWords(outcome)}</Badge> on <code>{shortCommit(base)}</code>, before any work
      </span>
      {TONES[outcome] === 'bad' && baseCheckId && (
        <Disclosure className="whole-output" summary={<span>{baseCheckReason ?? 'Its output'}</span>}>
          <CheckOutput id={baseCheckId} />
        </Disclosure>
      )}
    </div>
  );
}
