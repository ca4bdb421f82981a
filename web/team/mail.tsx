import { type ReactNode, useState } from 'react';
import type { Message } from '../../client/index.ts';
import { useAccess, useMay } from '../data/access.tsx';
import { useAction } from '../data/action.ts';
import { useDraft } from '../data/draft.ts';
import { LEAD, USER } from '../data/members.ts';
import type { Member } from '../data/team-log.ts';
import { inWords, moment } from '../format.ts';
import { Form } from '../ui/form.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Failure } from '../ui/states.tsx';
import { Badge } from '../ui/status.tsx';
import { MemberLink, useTeam } from './scope.tsx';

export const takesMail = ({ name, status, isWorkflow }: Member): boolean =>
  name !== USER && !isWorkflow && status !== 'failed' && status !== 'stopped';

export function MailView(): ReactNode {
  const { log } = useTeam();
  const [party, setParty] = useState('');
  const mail = [...log.mail.values()].filter(({ from, to }) => party === '' || from === party || to === party);
  const [shown, more] = useSome(mail.reverse(), 40);
  const filter = (
    <select aria-label="Show the mail of" className="small" onChange={({ target }) => setParty(target.value)}>
      <option value="">All members</option>
      {[...log.members.keys()].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  return (
    <Panel title="Mail" aside={filter}>
      {[...log.members.values()].some(takesMail) && <Composer />}
      {shown.length === 0 && <Empty title="No mail">What members write to each other appears here.</Empty>}
      {shown.map((message) => (
        <Letter key={message.id} message={message} />
      ))}
      {more}
    </Panel>
  );
}

function Letter({
  message: { from, to, type, summary, content, approve, createdAt, deliveredAt },
}: {
  message: Message;
}): ReactNode {
  return (
    <article className="message">
      <header>
        <MemberLink name={from} /> <span className="muted">→</span> <MemberLink name={to} />
        {type !== 'message' && <small className="tag">{inWords(type)}</small>}
        {approve !== null && <Badge tone={approve ? 'good' : 'bad'}>{approve ? 'approved' : 'refused'}</Badge>}
        <small className="end">
          {to !== USER && (deliveredAt ? 'read · ' : 'not read · ')}
          <time dateTime={createdAt}>{moment(createdAt)}</time>
        </small>
      </header>
      {summary && <strong>{summary}</strong>}
      <Text text={content} chars={800} />
    </article>
  );
}

/** Without `to`, a person chooses the recipient. */
export function Composer({ to }: { to?: string }): ReactNode {
  const { team, log } = useTeam();
  const { call, isBusy, error } = useAction();
  const maySend = useMay()('sendMessage');
  const { member: sender } = useAccess();
  const [usual] = useState(() => (log.members.has(LEAD) && sender !== LEAD ? LEAD : '*'));
  const [{ content, chosen }, setDraft] = useDraft([team.id, 'mail', to], { content: '', chosen: usual });
  if (!maySend) return null;
  const body = { to: to ?? chosen, content };
  const send = (): void =>
    call('sendMessage', { team: team.name, body }, () =>
      setDraft((draft) => (draft.content === content ? { ...draft, content: '' } : draft)),
    );
  // One that ends meanwhile stays chosen, so that the message cannot go to someone else.
  const recipients = [...log.members.values()].filter((member) => takesMail(member) || member.name === chosen);
  return (
    <Form className="composer" label="Write a message" onSubmit={send}>
      {!to && (
        <select
          aria-label="To"
          value={chosen}
          onChange={({ target }) => setDraft((draft) => ({ ...draft, chosen: target.value }))}
        >
          {recipients.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
          <option value="*">Everyone</option>
        </select>
      )}
      <textarea
        aria-label="Message"
        rows={1}
        required
        placeholder={`Write to ${body.to === '*' ? 'everyone' : body.to}. Ctrl-Enter sends.`}
        value={content}
        onChange={({ target }) => setDraft((draft) => ({ ...draft, content: target.value }))}
      />
      <button type="submit" className="primary" disabled={isBusy}>
        Send
      </button>
      <Failure error={error} />
    </Form>
  );
}
