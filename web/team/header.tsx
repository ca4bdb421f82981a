import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { StreamState } from '../../client/index.ts';
import { stateOfPullRequest } from '../../schema/teams/pull-request-text.ts';
import { Meter } from '../charts/meter.tsx';
import { useAction } from '../data/action.ts';
import { cacheHitRate, dollars, moment, percent, shortCommit } from '../format.ts';
import { navigate } from '../router.tsx';
import { Text } from '../ui/limits.tsx';
import { repoName } from '../ui/long-name.tsx';
import { Failure } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { PublishButton, SyncButton, WorkButton } from './mending/buttons.tsx';
import { ControlButton, ControlsContext, type Dialog } from './mending/controls.tsx';
import { Notices } from './mending/notices.tsx';
import { type Asked, Outcome } from './mending/outcome.tsx';
import { isUnverified, PublishDialog } from './mending/publish.tsx';
import { SettingsDialog } from './mending/settings.tsx';
import { Warnings } from './mending/warnings.tsx';
import { AgentDialog, WorkDialog } from './mending/work.tsx';
import { RedCi } from './red-ci.tsx';
import { useTeam } from './scope.tsx';
import { TeamActions } from './team-actions.tsx';

const CONNECTIONS = { connecting: 'Connecting…', open: 'Live', reconnecting: 'Reconnecting…', closed: 'Disconnected' };

export function TeamHeader({ connection }: { connection: StreamState['status'] }): ReactNode {
  const { team, log } = useTeam();
  const action = useAction();
  const [dialog, setDialog] = useState<Dialog>();
  const [asked, setAsked] = useState<Asked>();
  // An error is about the team as it was.
  const clearError = useEffectEvent((_state: string): void => action.clearError());
  const state = `${team.status} ${team.reason}`;
  useEffect(() => clearError(state), [state]);

  const open = (next: Dialog): void => {
    action.clearError();
    setDialog(next);
  };
  const sync = (): void => {
    const lastMerge = [...log.merges.keys()].reduce((last, id) => Math.max(last, Number(id)), 0);
    setAsked(undefined);
    action.call('syncTeam', { team: team.name, body: {} }, ({ lastSeq: seq }) =>
      setAsked({ kind: 'sync', seq, lastMerge }),
    );
  };
  const onClose = (): void => setDialog(undefined);
  return (
    <ControlsContext value={{ action, open, sync }}>
      <header className="team-header">
        <div>
          <div className="heading">
            <h1>{team.name}</h1>
            <Status of={team} />
            <span className={`connection ${connection}`} role="status">
              {CONNECTIONS[connection]}
            </span>
          </div>
          {team.goal && <Text text={team.goal} chars={160} />}
          <Facts />
        </div>
        <Figures />
        <Toolbar />
      </header>
      {action.error && (
        <div className="closable">
          <Failure error={action.error} />
          <Close onClick={action.clearError} />
        </div>
      )}
      {asked && (
        <div className="closable">
          <div className="notice quiet" role="status" aria-label="Outcome">
            <Outcome asked={asked} />
          </div>
          <Close onClick={() => setAsked(undefined)} />
        </div>
      )}
      <Notices />
      <RedCi />
      <Warnings />
      {dialog?.kind === 'settings' && <SettingsDialog field={dialog.field} onClose={onClose} />}
      {dialog?.kind === 'work' && <WorkDialog onClose={onClose} />}
      {dialog?.kind === 'agent' && <AgentDialog onClose={onClose} />}
      {dialog?.kind === 'publish' && (
        <PublishDialog onAsked={(seq) => setAsked({ kind: 'publish', seq })} onClose={onClose} />
      )}
    </ControlsContext>
  );
}

function Close({ onClick }: { onClick(): void }): ReactNode {
  return (
    <button type="button" className="plain small" onClick={onClick}>
      Close
    </button>
  );
}

function Facts(): ReactNode {
  const { team } = useTeam();
  const { pullRequest, createdBy, deadline } = team;
  const isUnderWay = team.status === 'running' || team.status === 'waiting' || team.status === 'idle';
  return (
    <p className="muted">
      <code>{team.branch}</code> at <code>{shortCommit(team.head)}</code>
      {team.verified && <span className="ink good"> ✓ verified</span>}
      {isUnverified(team) && <span className="ink attention"> · not verified</span>}
      {team.verify === null && team.head !== team.base && ' · no verify command'}
      {team.baseCheck === 'pending' && ' · checking the base'}
      {team.push && team.head !== team.base && (team.pushed ? ' · pushed' : ' · not pushed')}
      {pullRequest && (
        <>
          {' · '}
          <a href={pullRequest.url} target="_blank" rel="noreferrer">
            pull request #{pullRequest.number}
          </a>{' '}
          ({stateOfPullRequest(pullRequest)})
        </>
      )}
      {team.repo && <span title={team.repo}> · {repoName(team.repo)}</span>}
      {` · started by ${createdBy?.name ?? 'the admin'}, ${moment(team.createdAt)}`}
      {isUnderWay && deadline && new Date(deadline) > new Date() && ` · stops at ${moment(deadline)}`}
    </p>
  );
}

function Toolbar(): ReactNode {
  const { team } = useTeam();
  const mayPause = (team.status === 'running' || team.status === 'waiting') && team.reason !== 'paused';
  return (
    <div className="actions toolbar">
      <WorkButton />
      <ControlButton needs="updateTeam" onPress={({ open }) => open({ kind: 'settings' })}>
        Settings
      </ControlButton>
      <SyncButton />
      {team.head !== team.base && <PublishButton />}
      {mayPause && (
        <ControlButton needs="pauseTeam" onPress={({ action }) => action.call('pauseTeam', { team: team.name })}>
          Pause
        </ControlButton>
      )}
      <TeamActions team={team} onDeleted={() => navigate('/')} />
    </div>
  );
}

function Figures(): ReactNode {
  const { team, log } = useTeam();
  const { costUsd, maxBudgetUsd } = team;
  const agents = [...log.members.values()].filter(({ external }) => !external);
  const running = agents.filter(({ status }) => status === 'running').length;
  const done = [...log.tasks.values()].filter(({ status }) => status === 'completed').length;
  return (
    <dl className="figures">
      <Figure name="Running" value={running} of={agents.length} />
      {log.tasks.size > 0 && (
        <Figure name="Tasks done" value={done} of={log.tasks.size}>
          <Meter share={done / log.tasks.size} label="Tasks done" tone="good" />
        </Figure>
      )}
      <Figure name="Cache hits" value={percent(cacheHitRate(team.usage))} />
      <Figure name="Cost" value={dollars(costUsd)} of={maxBudgetUsd === null ? undefined : dollars(maxBudgetUsd)}>
        {maxBudgetUsd !== null && (
          <Meter share={maxBudgetUsd === 0 ? 1 : costUsd / maxBudgetUsd} label="Budget spent" />
        )}
      </Figure>
    </dl>
  );
}

interface FigureProps {
  name: string;
  value: string | number;
  of?: string | number;
  children?: ReactNode;
}

function Figure({ name, value, of, children }: FigureProps): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {value}
        {of !== undefined && <small> / {of}</small>}
        {children}
      </dd>
    </div>
  );
}
