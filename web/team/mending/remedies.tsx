// Whatever a reason or a warning tells a person to do has a button beside it.
import { Fragment, type ReactNode } from 'react';
import { useFollowUp } from '../../data/follow-up.ts';
import { takesChanges } from '../../data/task-acts.ts';
import { fieldsNamedIn, LABELS } from '../../data/words.ts';
import { Link, teamPath } from '../../router.tsx';
import { CopyButton } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { useTeam } from '../scope.tsx';
import { SETTINGS, type Setting } from '../settings-text.ts';
import { ControlButton } from './controls.tsx';

const MOST_BUTTONS = 6;

export const isSetting = (name: string): name is Setting => (SETTINGS as string[]).includes(name);

export function ChangeButton({ field, label }: { field: Setting; label?: string }): ReactNode {
  return (
    <ControlButton needs="updateTeam" onPress={({ open }) => open({ kind: 'settings', field })}>
      {label ?? `Change “${LABELS[field]}”`}
    </ControlButton>
  );
}

/** For each setting that a text in the page's words names. */
export function ChangeButtons({ text }: { text: string }): ReactNode {
  return fieldsNamedIn(text).map((field) => isSetting(field) && <ChangeButton key={field} field={field} />);
}

export function SyncButton({ label = 'Sync' }: { label?: string }): ReactNode {
  const { team } = useTeam();
  if (team.repo === null || !takesChanges(team)) return null;
  return (
    <ControlButton needs="syncTeam" onPress={({ sync }) => sync()}>
      {label}
    </ControlButton>
  );
}

export function PublishButton({ label = 'Publish' }: { label?: string }): ReactNode {
  if (useTeam().team.repo === null) return null;
  return (
    <ControlButton needs="publishTeam" onPress={({ open }) => open({ kind: 'publish' })}>
      {label}
    </ControlButton>
  );
}

export function WorkButton({ label = 'Give work' }: { label?: string }): ReactNode {
  if (!useFollowUp(useTeam()).isPossible) return null;
  return (
    <ControlButton needs="getTeam" onPress={({ open }) => open({ kind: 'work' })}>
      {label}
    </ControlButton>
  );
}

function ViewButton({ path, children }: { path: string[]; children: ReactNode }): ReactNode {
  return (
    <Link className="button" to={teamPath(useTeam().team.name, ...path)}>
      {children}
    </Link>
  );
}

function GoOnUnverified(): ReactNode {
  const request = { team: useTeam().team.name, body: { onRedBase: 'land' } } as const;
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

/** By the words of the reason, as `store/teams/completion.ts` and the publisher write them. */
const REMEDIES: [RegExp, (match: string[]) => ReactNode][] = [
  [/or go on unverified\./, () => <GoOnUnverified />],
  [/Mend the base and sync|could not run on the base|Sync the team to take/, () => <SyncButton label="Sync now" />],
  [/verify fails on the|checks could not run/, () => <ChangeButton field="verify" label="Change the checks" />],
  [
    /verify fails on the team's head|A failure kept the changes|did not land: /,
    () => <WorkButton label="Ask for a fix" />,
  ],
  [/cannot land, because|did not land/, () => <ViewButton path={['merges']}>See the merges</ViewButton>],
  [/Send a message or resume/, () => <ViewButton path={['mail']}>Write a message</ViewButton>],
  [/A budget cannot be kept, since the price/, () => <ChangeButton field="maxBudgetUsd" />],
  [/Stop one of them to go on/, () => <StopWaiters />],
  [
    /Add an agent to take a task/,
    () => (
      <ControlButton needs="createAgent" onPress={({ open }) => open({ kind: 'agent' })}>
        Add an agent
      </ControlButton>
    ),
  ],
  [/^([\w-]+) failed: /, ([, name = '']) => <ViewButton path={['agents', name]}>Read {name}</ViewButton>],
  [/could not be (published|pushed): /, () => <PublishButton label="Publish again" />],
  [/as FETCH_HEAD, with: (.+)/, ([, command = '']) => <CopyButton text={command} label="Copy the command" />],
];

/** `reason` is in the page's words. What it says to do about a task is in `TaskRemedies`. */
export function Remedies({ reason }: { reason: string }): ReactNode {
  return (
    <>
      <ChangeButtons text={reason} />
      {REMEDIES.map(([pattern, remedy]) => {
        const match = pattern.exec(reason);
        return match && <Fragment key={pattern.source}>{remedy(match)}</Fragment>;
      })}
    </>
  );
}
