import type { ReactNode } from 'react';
import type { TeamSchedule } from '../../../client/index.ts';
import { counted, firstLine } from '../../../schema/basics/text.ts';
import { describeTiming } from '../../../schema/teams/schedule-text.ts';
import { IfAllowed } from '../../data/access.tsx';
import { useList } from '../../data/query.ts';
import { moment } from '../../format.ts';
import { Link, teamPath } from '../../router.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { NextTime } from '../../ui/next-time.tsx';
import { Facts, Panel } from '../../ui/panel.tsx';
import { EmptyPanel, Loaded } from '../../ui/states.tsx';
import { ChangeSchedule, NewSchedule } from './form.tsx';
import { AllTeamsLink, FRESHNESS, LastError, type StoredTeam } from './parts.tsx';

export function SchedulesPage({ path: [id] }: { path: string[] }): ReactNode {
  const query = useList('listTeamSchedules', {}, FRESHNESS);
  if (id === 'new') return <NewSchedule />;
  if (id !== undefined)
    return (
      <Loaded query={query} what="the schedule">
        {(schedules) => {
          const schedule = schedules.find((each) => each.id === id);
          return schedule ? <ChangeSchedule schedule={schedule} /> : <EmptyPanel title="There is no such schedule" />;
        }}
      </Loaded>
    );
  return (
    <div className="stack">
      <title>Schedules · Muster</title>
      <div className="heading">
        <h1>Schedules</h1>
        <IfAllowed to="createTeamSchedule">
          <Link to="/schedules/new" className="button primary end">
            New schedule
          </Link>
        </IfAllowed>
      </div>
      <Loaded query={query} what="the schedules">
        {(schedules) =>
          schedules.length === 0 ? (
            <EmptyPanel title="No schedules">A schedule starts a new team at a time, or regularly.</EmptyPanel>
          ) : (
            schedules.toSorted(bySoonest).map((schedule) => <SchedulePanel key={schedule.id} schedule={schedule} />)
          )
        }
      </Loaded>
    </div>
  );
}

const bySoonest = (a: TeamSchedule, b: TeamSchedule): number =>
  (a.nextAt ?? 'never').localeCompare(b.nextAt ?? 'never');

function SchedulePanel({ schedule }: { schedule: TeamSchedule }): ReactNode {
  const { id, nextAt, runs, lastTeam, lastError, skips, lastSkip } = schedule;
  const team: StoredTeam = schedule.team;
  const verb = nextAt === null ? 'Remove' : 'Cancel';
  const actions = (
    <div className="actions">
      <small>Schedule {id}</small>
      <IfAllowed to="updateTeamSchedule">
        <Link to={`/schedules/${id}`} className="button small">
          Change
        </Link>
      </IfAllowed>
      <DialogButton
        label={`${verb} schedule`}
        confirm="Remove it"
        title={`${verb} schedule ${id}?`}
        className="small danger"
        isDangerous
        operation="deleteTeamSchedule"
        request={() => ({ scheduleId: id })}
      >
        <p>It starts no more teams, and its settings and secrets go. The teams that it has started stay.</p>
      </DialogButton>
    </div>
  );
  return (
    <Panel title={describeTiming(schedule)} aside={actions}>
      <LastError error={lastError} />
      <Facts
        of={{
          Goal: firstLine(team.prompt ?? '', 300),
          Repository: team.repo && <code>{team.repo}</code>,
          For: schedule.createdBy?.name,
          Next: <NextTime {...schedule} />,
          Started:
            lastTeam === null ? (
              'No team yet'
            ) : (
              <>
                {counted(runs, 'team')}, last <Link to={teamPath(lastTeam)}>{lastTeam}</Link>
                {runs > 1 && (
                  <>
                    {' '}
                    · <AllTeamsLink kind="schedule" id={id} />
                  </>
                )}
              </>
            ),
          Skipped: lastSkip && `${counted(skips, 'time')}, last at ${moment(lastSkip.at)}. ${lastSkip.reason}`,
        }}
      />
    </Panel>
  );
}
