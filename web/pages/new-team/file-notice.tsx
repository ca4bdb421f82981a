import type { ReactNode } from 'react';
import type { UpdateTeam } from '../../../client/index.ts';
import { LABELS } from '../../data/words.ts';
import { Facts } from '../../ui/panel.tsx';
import { withNothingHidden } from '../../ui/tool-call.tsx';
import type { FileSettings } from './file-settings.ts';

export const FILE = '.muster.json';

/** With the settings that no form has a field for. */
const NAMES: Record<string, string> = {
  description: 'Description',
  verifyOn: 'When to verify',
  appendSystemPrompt: 'Added instructions',
  mcpServers: 'MCP servers',
  shutdownTimeoutMs: 'Time to shut down, in ms',
  conflictTimeoutMs: 'Time to mend a conflict, in ms',
  ...LABELS,
  verifyTimeoutMs: `${LABELS.verifyTimeoutMs}, in ms`,
};

export const labelOf = (field: string): string => NAMES[field] ?? field;

/** Values are whole and in JSON, so that none can hide a part. */
function Values({ of }: { of: UpdateTeam }): ReactNode {
  const shown = Object.entries(of).map(([field, value]) => [
    labelOf(field),
    <code key={field}>{withNothingHidden(JSON.stringify(value))}</code>,
  ]);
  return <Facts of={Object.fromEntries(shown)} />;
}

const hasAny = (settings: UpdateTeam): boolean => Object.keys(settings).length > 0;

interface Props {
  file: FileSettings;
  isSandboxed: boolean;
  isTrusted: boolean;
  onAgree(isAgreed: boolean): void;
}

export function FileNotice({ file, isSandboxed, isTrusted, onAgree }: Props): ReactNode {
  const { harmless, overruled, beyond, widening, isAgreed, secrets } = file;
  return (
    <>
      {(hasAny(harmless) || hasAny(overruled)) && (
        <section className="notice quiet from-file" aria-label={`From ${FILE}`}>
          {hasAny(harmless) && <h2>Taken from {FILE}</h2>}
          <Values of={harmless} />
          {hasAny(overruled) && <h2>Not taken from {FILE}, since you have set your own</h2>}
          <Values of={overruled} />
        </section>
      )}
      {hasAny(beyond) && (
        <section className="notice quiet from-file" aria-label="Left out">
          <h2>Left out of {FILE}, since your token does not allow it</h2>
          <Values of={beyond} />
          <p>The admin can allow it.</p>
        </section>
      )}
      {hasAny(widening) && (
        <section className="notice attention from-file" aria-label="More rights">
          <h2>
            {FILE} asks for more rights{isSandboxed ? '' : ', and no sandbox confines its commands'}
          </h2>
          <Values of={widening} />
          {secrets && <p>The setup command can reach the internet, and could read {secrets}.</p>}
          <label>
            <input
              type="checkbox"
              checked={isAgreed}
              disabled={isTrusted}
              onChange={({ target }) => onAgree(target.checked)}
            />
            {isTrusted ? 'Allowed, since you trust the repository' : 'Allow these for this team'}
          </label>
        </section>
      )}
    </>
  );
}
