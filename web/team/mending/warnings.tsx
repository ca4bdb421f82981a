import type { ReactNode } from 'react';
import type { Team } from '../../../client/index.ts';
import { UNSAVED_WORK } from '../../../schema/agents/unsaved.ts';
import { counted } from '../../../schema/basics/text.ts';
import { useCall } from '../../data/query.ts';
import { inPageWords, isFieldName, LABELS } from '../../data/words.ts';
import { Disclosure } from '../../ui/disclosure.tsx';
import { useSome } from '../../ui/limits.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useTeam } from '../scope.tsx';
import { ChangeButton, ChangeButtons, isSetting, SyncButton } from './buttons.tsx';

type Warning = Team['warnings'][number];

/** The sources that stand for warnings which the team has no room for. */
const LISTS = new Map<string, 'listProjectFiles' | 'listAgentTypes'>([
  ['project-files', 'listProjectFiles'],
  ['agent-types', 'listAgentTypes'],
]);

const titleOf = (source: string): string => (isFieldName(source) ? LABELS[source] : source);

/** Folded to one line, since it stands above every view, unless work is missing. */
export function Warnings(): ReactNode {
  const { warnings } = useTeam().team;
  const unsaved = warnings.filter(({ source }) => source === UNSAVED_WORK);
  const ordered = [...unsaved, ...warnings.filter((warning) => !unsaved.includes(warning))];
  if (ordered.length === 0) return null;
  const summary = (
    <>
      <strong>{counted(ordered.length, 'warning')}</strong>
      <span className="muted">{[...new Set(ordered.map(({ source }) => titleOf(source)))].join(', ')}</span>
    </>
  );
  return (
    <Disclosure className="notice attention warnings" summary={summary} startsOpen={unsaved.length > 0}>
      <List warnings={ordered} />
    </Disclosure>
  );
}

function List({ warnings }: { warnings: Warning[] }): ReactNode {
  const [shown, more] = useSome(warnings, 10);
  return (
    <>
      {shown.map((warning) => (
        <Line key={warning.source + warning.message} {...warning} />
      ))}
      {more}
    </>
  );
}

function Line({ source, message }: Warning): ReactNode {
  const text = inPageWords(message);
  const operation = LISTS.get(source);
  if (operation) return <MoreWarnings operation={operation} />;
  // No later change makes up for a setting that a team was not made with, or for the commit that it started from.
  const isPast = text.includes('when a team is made with') || source === 'pullRequest';
  return (
    <div className="actions">
      <p className="grow">
        <strong>{titleOf(source)}:</strong> {text}
      </p>
      {!isPast && isSetting(source) && <ChangeButton field={source} />}
      {!isPast && <ChangeButtons text={text} />}
      {source === 'sync' && <SyncButton label="Sync again" />}
    </div>
  );
}

function MoreWarnings({ operation }: { operation: 'listProjectFiles' | 'listAgentTypes' }): ReactNode {
  const { team } = useTeam();
  const query = useCall(operation, { team: team.name, query: { limit: 1 } });
  const isNew = ({ message }: { message: string }): boolean => !team.warnings.some((told) => told.message === message);
  return (
    <Loaded query={query} what="more warnings">
      {({ warnings }) => (
        <List warnings={warnings.filter(isNew).map(({ file, message }) => ({ source: `./${file}`, message }))} />
      )}
    </Loaded>
  );
}
