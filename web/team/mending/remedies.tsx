// Whatever a team's reason tells a person to do has a button beside it.
import type { ReactNode } from 'react';
import { gravestOutage } from '../../../schema/agents/outage.ts';
import { CHANGED_ON_REMOTE, rescueCommandIn, withServerUrl } from '../../../schema/teams/publish-text.ts';
import { isUnclaimed } from '../../../schema/teams/task-state.ts';
import type { StalledOn } from '../../../schema/teams/team.ts';
import { LEAD } from '../../data/members.ts';
import { useCall } from '../../data/query.ts';
import { isObstacle, isOpen } from '../../data/task-acts.ts';
import { Link, teamPath } from '../../router.tsx';
import { CopyButton } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { useTeam } from '../scope.tsx';
import { ChangeButton, ChangeButtons, PublishButton, SyncButton, WorkButton } from './buttons.tsx';
import { ControlButton } from './controls.tsx';

const MOST_BUTTONS = 6;

function ViewButton({ path, children }: { path: string[]; children: ReactNode }): ReactNode {
  return (
    <Link className="button" to={teamPath(useTeam().team.name, ...path)}>
      {children}
    </Link>
  );
}

function GoOnUnverified(): ReactNode {
  const { name, baseCheck } = useTeam().team;
  // Checks that cannot run let nothing land, whatever the setting.
  if (baseCheck !== 'failed') return null;
  const request = { team: name, body: { onRedBase: 'land' } } as const;
  return (
    <ControlButton needs="updateTeam" onPress={({ action }) => action.call('updateTeam', request)}>
      Go on unverified
    </ControlButton>
  );
}

function StopWaiters(): ReactNode {
  const { team, log } = useTeam();
  const waiters = [...log.members.values()].filter(({ status }) => status === 'waiting');
  return waiters.slice(0, MOST_BUTTONS).map(({ name, role }) => (
    <DialogButton
      key={name}
      label={`Stop ${name}`}
      title={`Stop ${name} for good?`}
      isDangerous
      operation="stopAgent"
      request={() => ({ team: team.name, agent: name })}
    >
      <p>{role === 'lead' ? 'It leads the team, which stops with it.' : 'Its unlanded changes are shelved.'}</p>
    </DialogButton>
  ));
}

function ResumeButton({ label = 'Resume', isPrimary = true }: { label?: string; isPrimary?: boolean }): ReactNode {
  const request = { team: useTeam().team.name };
  return (
    <ControlButton
      needs="resumeTeam"
      className={isPrimary ? 'primary' : undefined}
      onPress={({ action }) => action.call('resumeTeam', request)}
    >
      {label}
    </ControlButton>
  );
}

export const ChangeChecks = (): ReactNode => <ChangeButton field="verify" label="Change the checks" />;
const AskForFix = (): ReactNode => <WorkButton label="Ask for a fix" />;
const SeeMerges = (): ReactNode => <ViewButton path={['merges']}>See the merges</ViewButton>;
const Read = ({ name }: { name: string }): ReactNode => <ViewButton path={['agents', name]}>Read {name}</ViewButton>;

/** What can be done about each task is in `TaskRemedies`. */
function ForTasks(): ReactNode {
  const { log } = useTeam();
  // A resume offers these again, and reminds their owners. It leaves a failed task as it is.
  const stuck = [...log.tasks.values()].filter((task) => isOpen(task) && isObstacle(task, log));
  return (
    <>
      {stuck.length > 0 && <ResumeButton isPrimary={false} />}
      {stuck.some(isUnclaimed) && (
        <ControlButton needs="createAgent" onPress={({ open }) => open({ kind: 'agent' })}>
          Add an agent
        </ControlButton>
      )}
    </>
  );
}

/** That of an agent, or of a sync or a revert. */
function ForFailure(): ReactNode {
  const { log } = useTeam();
  const agent = [...log.members.values()]
    .filter(({ error }) => error !== null)
    .sort((a, b) => b.lastSeq - a.lastSeq)[0];
  return (
    <>
      <ResumeButton isPrimary={false} />
      <AskForFix />
      {agent && <Read name={agent.name} />}
      {[...log.merges.values()].some(({ status }) => status === 'failed') && <SeeMerges />}
    </>
  );
}

const FOR_STALL: Record<StalledOn, ReactNode> = {
  base: (
    <>
      <ResumeButton isPrimary={false} />
      <GoOnUnverified />
      <SyncButton label="Sync now" />
      <ChangeChecks />
    </>
  ),
  merge: (
    <>
      <ResumeButton />
      <ChangeChecks />
      <SeeMerges />
    </>
  ),
  head: (
    <>
      <ResumeButton isPrimary={false} />
      <ChangeChecks />
      <AskForFix />
    </>
  ),
  tasks: <ForTasks />,
  mend: (
    <>
      <ResumeButton />
      <SeeMerges />
    </>
  ),
  mail: (
    <>
      <ResumeButton />
      <ViewButton path={['mail']}>Write a message</ViewButton>
    </>
  ),
  agents: <StopWaiters />,
  failure: <ForFailure />,
};

function ForFailedLead(): ReactNode {
  const { name, lastSeq } = useTeam().team;
  const lead = useCall('getAgent', { team: name, agent: LEAD }, { revision: lastSeq }).value;
  const isOutOfTurns = lead?.errorCode === 'max_turns';
  return (
    <>
      {isOutOfTurns && <span>Raise the limit, and then resume.</span>}
      <ResumeButton isPrimary={!isOutOfTurns} />
      <Read name={LEAD} />
      {lead?.errorCode === 'model' && <ChangeButton field="model" />}
    </>
  );
}

function ForStatus(): ReactNode {
  const { team, log } = useTeam();
  const { status, reason, stalledOn } = team;
  if (status === 'stalled') return FOR_STALL[stalledOn ?? 'failure'];
  if (status === 'failed') return <ForFailedLead />;
  // The reason of a completed team names its lost work first, and then what went wrong in delivering the rest.
  const isAboutDelivery = [team.publishError, team.forgeError].some((error) => error && reason?.startsWith(error));
  if (status === 'completed') return !isAboutDelivery && <AskForFix />;
  if (reason === 'paused') return <ResumeButton />;
  if (reason !== 'model') return null;
  return (
    <>
      <ResumeButton label="Try now" />
      {gravestOutage(log.members.values())?.needsPerson && <ChangeButton field="model" />}
    </>
  );
}

function ForPublishing({ error }: { error: string }): ReactNode {
  const command = rescueCommandIn(error);
  return (
    <>
      {error.includes(CHANGED_ON_REMOTE) && <SyncButton label="Sync now" />}
      {command && <CopyButton text={withServerUrl(command, location.origin)} label="Copy the command" />}
    </>
  );
}

/** `reason` is the team's, in the page's words. */
export function Remedies({ reason }: { reason: string }): ReactNode {
  const { team } = useTeam();
  // A team that is at work or waits keeps them out of its reason.
  const [publishError, forgeError] = [team.publishError, team.forgeError].map((error) =>
    error && team.reason?.includes(error) ? error : null,
  );
  return (
    <>
      <ForStatus />
      <ChangeButtons text={reason} />
      {(publishError || forgeError) && <PublishButton label="Publish again" />}
      {publishError && <ForPublishing error={publishError} />}
    </>
  );
}
