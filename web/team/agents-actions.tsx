import type { ReactNode } from 'react';
import { useAccess, useMay } from '../data/access.tsx';
import { ACP_PREFIX, LEAD, USER } from '../data/members.ts';
import { useList } from '../data/query.ts';
import type { Member } from '../data/team-log.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Panel } from '../ui/panel.tsx';
import { useTeam } from './scope.tsx';

/** No event says that a command has ended until its agent is told. */
const COMMANDS_POLL_MS = 3_000;

/** What a person can do to a member as it is now. */
export function AgentActions({ member }: { member: Member }): ReactNode {
  const { team } = useTeam();
  const mayStop = [null, USER, LEAD, member.name].includes(useAccess().member);
  const { name, type, status, external, isWorkflow, replies, marks } = member;
  if (name === USER || [status, team.status].includes('stopped') || status === 'failed') return null;
  const request = (): { team: string; agent: string } => ({ team: team.name, agent: name });
  const isActive = ['queued', 'running', 'waiting'].includes(status);
  const remembers = !external && !isWorkflow && (replies.at(-1)?.index ?? 0) > Math.max(0, ...marks.restarts.keys());
  return (
    <div className="actions">
      {remembers && status !== 'completed' && !type.startsWith(ACP_PREFIX) && (
        <DialogButton
          label="Compact"
          title={`Compact the conversation of ${name}?`}
          className="small"
          operation="compactAgent"
          request={request}
        >
          <p>It goes on from a summary, which costs one call of the model. The transcript stays whole.</p>
        </DialogButton>
      )}
      {remembers && !isActive && (
        <DialogButton
          label="Clear"
          title={`Have ${name} forget its conversation?`}
          className="small"
          isDangerous
          operation="clearAgent"
          request={request}
        >
          <p>Its next work begins a new conversation. Its files and its transcript stay.</p>
        </DialogButton>
      )}
      {status !== 'completed' && mayStop && (
        <DialogButton
          label="Stop agent"
          title={`Stop ${name} and its subagents for good?`}
          className="danger small"
          isDangerous
          operation="stopAgent"
          request={request}
        >
          <p>It cannot be started again. Changes that have not landed are shelved, and the report lists them.</p>
        </DialogButton>
      )}
    </div>
  );
}

export function BackgroundCommands({ member: { name: agent, lastSeq } }: { member: Member }): ReactNode {
  const team = useTeam().team.name;
  const { value = [] } = useList(
    'listCommands',
    { team },
    {
      revision: lastSeq,
      everyMs: (commands) => (commands?.some(({ running }) => running) ? COMMANDS_POLL_MS : false),
      isWanted: useMay()('listCommands'),
    },
  );
  const running = value.filter((command) => command.agent === agent && command.running);
  if (running.length === 0) return null;
  return (
    <Panel title="Background commands">
      {running.map(({ name, command }) => (
        <div key={name} className="row">
          <div className="code command grow">{command}</div>
          <DialogButton
            label="Stop command"
            title={`Stop ${name}?`}
            className="danger small"
            isDangerous
            operation="stopCommand"
            request={() => ({ team, agent, command: name })}
          >
            <p>{agent} is told, and goes on.</p>
          </DialogButton>
        </div>
      ))}
    </Panel>
  );
}
