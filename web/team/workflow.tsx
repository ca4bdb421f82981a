import type { ReactNode } from 'react';
import type { ItemOf } from '../../client/index.ts';
import { useList } from '../data/query.ts';
import { Text } from '../ui/limits.tsx';
import { Facts } from '../ui/panel.tsx';
import { Loaded } from '../ui/states.tsx';
import { Dot } from '../ui/status.tsx';
import { MemberLink, useTeam } from './scope.tsx';

type Workflow = ItemOf<'listWorkflows'>;

/** A workflow has a script's phases and log in place of a conversation. */
export function WorkflowProgress({ name }: { name: string }): ReactNode {
  const { team, log } = useTeam();
  const query = useList('listWorkflows', { team: team.name }, { revision: log.seq });
  return (
    <Loaded query={query} what="the workflow">
      {(all) => all.map((workflow) => workflow.name === name && <Progress key={name} workflow={workflow} />)}
    </Loaded>
  );
}

function Progress({
  workflow: { title, description, phases, calls, logs, result },
}: {
  workflow: Workflow;
}): ReactNode {
  const callsIn = (phase: string | null): ReactNode[] =>
    [...calls.entries()]
      .filter(([, call]) => call.phase === phase)
      .map(([position, call]) => (
        <p key={position} className="actions">
          <Dot of={call} /> {call.agent && <MemberLink name={call.agent} />} {call.label}
          <span className="ink bad">{call.error}</span>
        </p>
      ));
  const byPhase = phases.map((phase, at) => [`${at + 1}. ${phase}`, callsIn(phase).length > 0 ? callsIn(phase) : '–']);
  return (
    <Facts
      of={{
        Script: [title, description].filter(Boolean).join(': '),
        Agents: callsIn(null).length > 0 && callsIn(null),
        ...Object.fromEntries(byPhase),
        Log: logs.length > 0 && <Text kind="output" text={logs.join('\n')} />,
        Result: result && <Text text={result} />,
      }}
    />
  );
}
