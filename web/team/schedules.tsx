import type { ReactNode } from 'react';
import type { MailSchedule } from '../../client/index.ts';
import { counted, firstLine } from '../../schema/basics/text.ts';
import { describeTiming } from '../../schema/teams/schedule-text.ts';
import { useMay } from '../data/access.tsx';
import { LEAD } from '../data/members.ts';
import { useList } from '../data/query.ts';
import { moment } from '../format.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Field } from '../ui/form.tsx';
import { useSome } from '../ui/limits.tsx';
import { NextTime } from '../ui/next-time.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { readWhen, WhenFields } from '../ui/when-fields.tsx';
import { takesMail } from './mail.tsx';
import { MemberLink, useTeam } from './scope.tsx';

const mailIn = (fields: FormData): { to: string; prompt: string } => ({
  to: String(fields.get('to')),
  prompt: String(fields.get('prompt')).replaceAll('\r\n', '\n'),
});

/** The mail that timers will send, soonest first. These are numbered apart from the schedules that start teams. */
export function MailSchedules(): ReactNode {
  const { team, log } = useTeam();
  const may = useMay();
  const ahead = [...log.schedules.values()].filter(({ nextAt }) => nextAt !== null);
  // The log says which there are. Only the route counts their runs and skips.
  const freshness = {
    revision: ahead.map(({ nextAt }) => nextAt).join(),
    isWanted: ahead.length > 0 && may('listMailSchedules'),
  };
  const tallies = useList('listMailSchedules', { team: team.name }, freshness).value;
  const [shown, more] = useSome(
    ahead.sort((a, b) => (a.nextAt ?? '').localeCompare(b.nextAt ?? '')),
    4,
  );
  const canAdd = may('createMailSchedule') && team.status !== 'stopped' && [...log.members.values()].some(takesMail);
  if (ahead.length === 0 && !canAdd) return null;
  const add = canAdd && (
    <DialogButton
      label="Schedule mail"
      confirm="Add schedule"
      title="Schedule mail"
      className="small"
      operation="createMailSchedule"
      request={(fields) => ({ team: team.name, body: { ...readWhen(fields), ...mailIn(fields) } })}
    >
      <MailFields />
    </DialogButton>
  );
  return (
    <Panel title="Schedules" aside={add}>
      {shown.map((schedule) => (
        <Entry key={schedule.id} schedule={schedule} tally={tallies?.find(({ id }) => id === schedule.id)} />
      ))}
      {more}
    </Panel>
  );
}

function Entry({ schedule, tally }: { schedule: MailSchedule; tally?: MailSchedule }): ReactNode {
  const { id, to, description, prompt, agent, endsAt } = schedule;
  const request = { team: useTeam().team.name, scheduleId: id };
  return (
    <div className="body mail-schedule">
      <strong>{describeTiming(schedule)}</strong>
      <Facts
        of={{
          To: <MemberLink name={to} />,
          Message: firstLine(description ?? prompt, 200),
          Next: <NextTime {...schedule} />,
          Ends: endsAt && moment(endsAt),
          Sent: tally?.lastRunAt && `${counted(tally.runs, 'time')}, last at ${moment(tally.lastRunAt)}`,
          Skipped: tally?.lastSkip && `${counted(tally.skips, 'time')}. ${tally.lastSkip.reason}`,
        }}
      />
      <div className="actions">
        <DialogButton
          label="Change"
          confirm="Save"
          title={`Change mail schedule ${id}`}
          className="small"
          operation="updateMailSchedule"
          request={(fields) => ({ ...request, body: { ...readWhen(fields, schedule), ...mailIn(fields) } })}
        >
          <MailFields schedule={schedule} />
        </DialogButton>
        <DialogButton
          label="Cancel schedule"
          confirm="Remove it"
          title={`Cancel mail schedule ${id}?`}
          className="small danger"
          isDangerous
          operation="deleteMailSchedule"
          request={() => request}
        >
          <p>
            {agent ? `${agent} set this timer itself, and may be waiting for it.` : `${to} gets this mail no more.`}
          </p>
        </DialogButton>
      </div>
    </div>
  );
}

function MailFields({ schedule }: { schedule?: MailSchedule }): ReactNode {
  const members = [...useTeam().log.members.values()];
  // An agent's own timer cannot be turned on another.
  const recipients = members.filter(
    (member) => member.name === schedule?.to || (!schedule?.agent && takesMail(member)),
  );
  return (
    <>
      <Field label="To">
        <select name="to" defaultValue={schedule?.to ?? LEAD}>
          {recipients.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </Field>
      <Field label="Message" hint="The team does not complete while it has a schedule.">
        <textarea name="prompt" rows={3} required defaultValue={schedule?.prompt} />
      </Field>
      <WhenFields schedule={schedule} />
    </>
  );
}
