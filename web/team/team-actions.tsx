// The ways to be done with a team. They need no log, so the list of teams can offer them too.

import { type ReactNode, useState } from 'react';
import type { ResponseOf, Team } from '../../client/index.ts';
import { withServerUrl } from '../../schema/teams/publish-text.ts';
import { useAccess, useMay } from '../data/access.tsx';
import { type Action, useAction } from '../data/action.ts';
import { useCall } from '../data/query.ts';
import { useClient } from '../data/session.ts';
import { CopyableCommand } from '../ui/copy.tsx';
import { DialogButton, FormDialog } from '../ui/dialog.tsx';
import { Failure, Loaded } from '../ui/states.tsx';

interface Props {
  team: Pick<Team, 'id' | 'name' | 'status' | 'dismissedAt'>;
  /** For each button, such as `small`. */
  className?: string;
  onDeleted?(): void;
}

/** Bare buttons, to go inside `.actions`. */
export function TeamActions({ team, className = '', onDeleted }: Props): ReactNode {
  const may = useMay();
  const [isDeleting, setIsDeleting] = useState(false);
  return (
    <>
      <DismissButton team={team} className={className} />
      {team.status !== 'stopped' && (
        <DialogButton
          label="Stop"
          title={`Stop ${team.name} for good?`}
          confirm="Stop team"
          className={`danger ${className}`}
          isDangerous
          operation="stopTeam"
          request={() => ({ team: team.name })}
        >
          <p>It cannot be resumed, and takes no more work. Its branch and its record stay.</p>
        </DialogButton>
      )}
      {may('deleteTeam') && (
        <button type="button" className={`danger ${className}`} onClick={() => setIsDeleting(true)}>
          Delete
        </button>
      )}
      {isDeleting && <DeleteDialog team={team} onDeleted={onDeleted} onClose={() => setIsDeleting(false)} />}
    </>
  );
}

function DismissButton({ team, className }: Props): ReactNode {
  const { call, isBusy, error } = useAction();
  const operation = team.dismissedAt ? 'undismissTeam' : 'dismissTeam';
  if (!useMay()(operation)) return null;
  return (
    <>
      <button
        type="button"
        className={className}
        title={team.dismissedAt ? undefined : 'Takes it off the list until something new needs a person'}
        disabled={isBusy}
        onClick={() => call(operation, { team: team.name })}
      >
        {team.dismissedAt ? 'Bring back' : 'Dismiss'}
      </button>
      <Failure error={error} />
    </>
  );
}

type Unpublished = ResponseOf<'getUnpublished'>;

function DeleteDialog({ team, onDeleted, onClose }: Props & { onClose(): void }): ReactNode {
  const client = useClient();
  const request = { team: team.name };
  const query = useCall('getUnpublished', request, { revision: team.status });
  const [latest, setLatest] = useState<Unpublished>();
  const shown = latest ?? query.value;

  const remove = (_: FormData, action: Action): void =>
    action.run(['delete', team.id], async () => {
      // Agents at work may have made more since the person read the list. Stopping shelves it, and the list is final.
      await client.call('stopTeam', request);
      const now = await client.call('getUnpublished', request);
      if (now.work.some(({ commit }) => !shown?.work.some((piece) => piece.commit === commit))) {
        setLatest(now);
        throw new Error('The team has been stopped, and has work that was not listed before. Delete it all the same?');
      }
      await client.call('deleteTeam', request);
      onClose();
      onDeleted?.();
    });
  return (
    <FormDialog title={`Delete ${team.name}?`} confirm="Delete team" isDangerous onSubmit={remove} onClose={onClose}>
      <p>
        {team.status !== 'stopped' && 'It is stopped first. '}Its tasks, mail and transcripts go for good. What is in
        your repository or on its remote stays.
      </p>
      <Loaded query={latest ? { value: latest } : query} what="the work that would be lost">
        {(unpublished) => <Losses {...unpublished} />}
      </Loaded>
    </FormDialog>
  );
}

function Losses({ work, problem }: Unpublished): ReactNode {
  const where = useAccess().person
    ? 'in your clone, with your token as the password'
    : "in a repository on the server's machine";
  if (work.length === 0) return <p className="notice good">No work would be lost.</p>;
  return (
    <div className="notice attention stack">
      <p>
        <strong>This work is nowhere else, and would be lost.</strong> To keep a piece as a branch, first run its
        command {where}. {problem}
      </p>
      {work.map(({ commit, description, command }) => (
        <div key={commit}>
          <p>{description}</p>
          <CopyableCommand command={withServerUrl(command, location.origin)} />
        </div>
      ))}
    </div>
  );
}
