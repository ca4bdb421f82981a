import type { ReactNode } from 'react';
import type { Trigger } from '../../../client/index.ts';
import { counted, firstLine } from '../../../schema/basics/text.ts';
import { IfAllowed, useAccess } from '../../data/access.tsx';
import { useList } from '../../data/query.ts';
import { dollars } from '../../format.ts';
import { Link, teamPath } from '../../router.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Facts, Panel } from '../../ui/panel.tsx';
import { EmptyPanel, Loaded } from '../../ui/states.tsx';
import { Dot } from '../../ui/status.tsx';
import { AllTeamsLink, FRESHNESS, LastError, type StoredTeam } from '../schedules/parts.tsx';
import { useSummaries } from '../teams/summaries.ts';
import { ChangeTrigger, NewTrigger } from './form.tsx';

export function TriggersPage({ path: [id] }: { path: string[] }): ReactNode {
  const query = useList('listTriggers', {}, FRESHNESS);
  const { operations, limits } = useAccess();
  // Its teams push, which not every person's may.
  const mayAdd = operations.includes('createTrigger') && limits?.push !== false;
  if (id === 'new') return <NewTrigger />;
  if (id !== undefined)
    return (
      <Loaded query={query} what="the trigger">
        {(triggers) => {
          const trigger = triggers.find((each) => each.id === id);
          return trigger ? <ChangeTrigger trigger={trigger} /> : <EmptyPanel title="There is no such trigger" />;
        }}
      </Loaded>
    );
  return (
    <div className="stack">
      <title>Triggers · Muster</title>
      <div className="heading">
        <h1>Triggers</h1>
        {mayAdd && (
          <Link to="/triggers/new" className="button primary end">
            New trigger
          </Link>
        )}
      </div>
      <Loaded query={query} what="the triggers">
        {(triggers) =>
          triggers.length === 0 ? (
            <EmptyPanel title="No triggers">
              With a trigger, each issue that gets a label starts a team, and becomes a pull request.
            </EmptyPanel>
          ) : (
            triggers.map((trigger) => <TriggerPanel key={trigger.id} trigger={trigger} />)
          )
        }
      </Loaded>
    </div>
  );
}

function TriggerPanel({ trigger }: { trigger: Trigger }): ReactNode {
  const { id, label, repository, maxTeams, maxDailyBudgetUsd: daily, spentUsd, waiting, teams, lastError } = trigger;
  const { prompt = '', maxBudgetUsd }: StoredTeam = trigger.team;
  // A trigger does not say whether its teams wait for a person.
  const waits = teams.filter(({ status }) => status === 'waiting').map(({ name }) => name);
  const summaries = useSummaries(waits.length > 0, waits.join()).value;
  const actions = (
    <div className="actions">
      <small>Trigger {id}</small>
      <IfAllowed to="updateTrigger">
        <Link to={`/triggers/${id}`} className="button small">
          Change
        </Link>
      </IfAllowed>
      <DialogButton
        label="Cancel trigger"
        confirm="Remove it"
        title={`Cancel trigger ${id}?`}
        className="small danger"
        isDangerous
        operation="deleteTrigger"
        request={() => ({ triggerId: id })}
      >
        <p>The label starts no more teams, and the trigger's settings and secrets go. Its teams go on.</p>
      </DialogButton>
    </div>
  );
  const each = typeof maxBudgetUsd === 'number' ? `, with ${dollars(maxBudgetUsd)} each` : '';
  return (
    <Panel title={`Issues labelled "${label}"`} aside={actions}>
      <LastError error={lastError} />
      <Facts
        of={{
          Repository: <code>{repository}</code>,
          Instructions: firstLine(prompt, 300),
          For: trigger.createdBy?.name,
          Limit: `${counted(maxTeams, 'team')} at once${each}`,
          Spent: `${dollars(spentUsd)}${daily === null ? '' : ` of ${dollars(daily)}`} in the last 24 hours`,
          Waiting: waiting.map((issue) => `#${issue}`).join(', '),
          Started:
            teams.length === 0 ? (
              'No team yet'
            ) : (
              <span className="started">
                {teams.map((team) => (
                  <span key={team.name}>
                    <Dot of={{ ...summaries?.find(({ name }) => name === team.name), ...team }} />{' '}
                    <Link to={teamPath(team.name)}>{team.name}</Link>
                  </span>
                ))}
                {teams.length > 1 && <AllTeamsLink kind="trigger" id={id} />}
              </span>
            ),
        }}
      />
    </Panel>
  );
}
