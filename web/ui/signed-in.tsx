import type { ReactNode } from 'react';
import { limitsInWords, reachInWords } from '../../schema/teams/person-text.ts';
import type { Access } from '../data/access.tsx';

/** Whose token this is. A press tells what it reaches, and a person's limits. */
export function SignedIn({ access }: { access: Access }): ReactNode {
  const { admin, person, limits, member, team } = access;
  const who = person?.name ?? member ?? (admin ? 'Admin' : `Token for ${team ?? 'all teams'}`);
  return (
    <>
      <button type="button" className="plain signed-in" popoverTarget="signed-in" aria-label={`Signed in: ${who}`}>
        {who}
      </button>
      <div id="signed-in" popover="auto">
        <strong>{person ? `${person.name} (${person.email})` : who}</strong>
        <p>{admin ? 'The admin token may do everything.' : `This token reaches ${reachInWords(access)}.`}</p>
        {limits && (
          <>
            <p>Their teams may:</p>
            <ul>
              {limitsInWords(limits).map((words) => (
                <li key={words}>{words}</li>
              ))}
            </ul>
          </>
        )}
      </div>
    </>
  );
}
