import type { Team } from '../../client/index.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { useMay } from './access.tsx';
import type { Action } from './action.ts';
import { LEAD } from './members.ts';
import { useClient } from './session.ts';
import { usualAssignee } from './task-acts.ts';
import type { TeamLog } from './team-log.ts';

const SUBJECT_CHARS = 80;

export interface FollowUp {
  /** False once the team has stopped, and for a token that may not. */
  isPossible: boolean;
  /** A sentence or two on what will become of the work. */
  hint: string;
  /** `action` reports how it goes. A task's subject is the first line of `text`. */
  send(action: Action, text: string, onSent?: () => void): void;
}

/** The one way to give a team more work: mail to its lead, or a task for a new agent if it has none. */
export function useFollowUp({ team, log }: { team: Team; log: TeamLog }): FollowUp {
  const client = useClient();
  const may = useMay();
  const hasLead = log.members.has(LEAD);
  const hasFailed = team.status === 'failed';
  const send: FollowUp['send'] = (action, text, onSent) =>
    action.run(['follow-up', team.name, text], async (idempotencyKey) => {
      const request = { team: team.name, idempotencyKey };
      if (hasFailed) await client.call('resumeTeam', request);
      if (hasLead) await client.call('sendMessage', { ...request, body: { to: LEAD, content: text } });
      else {
        const agentType = usualAssignee(log).agentType ?? undefined;
        const body = { subject: firstLine(text, SUBJECT_CHARS), description: text, agentType };
        await client.call('createTask', { ...request, body });
      }
      onSent?.();
    });
  const hints = [
    hasLead ? 'It goes to the lead as mail.' : 'It becomes a task, which a new agent takes.',
    hasFailed && 'The team is resumed first.',
    team.reason === 'paused' && 'It waits until the team is resumed.',
  ];
  return {
    isPossible:
      team.status !== 'stopped' && may(hasLead ? 'sendMessage' : 'createTask') && (!hasFailed || may('resumeTeam')),
    hint: hints.filter(Boolean).join(' '),
    send,
  };
}
