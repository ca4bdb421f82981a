// Which of a repository's settings a form takes, by the same rules as `muster run`.
import type { ResponseOf, UpdateTeam } from '../../../client/index.ts';
import type { PermissionMode } from '../../../schema/basics/fields.ts';
import type { PersonLimits } from '../../../schema/teams/person.ts';
import { splitByLimits } from '../../../schema/teams/settings-limits.ts';
import { type Field, fieldsThatWidenRights, isDispensable } from '../../../schema/teams/settings-rights.ts';

export type RepositoryFacts = ResponseOf<'inspectRepository'>;

export interface Choices {
  /** The settings that the person has typed. */
  typed: string[];
  /** What was `wanted` when they ticked, so that a tick carries over to no other value or repository. */
  agreed: string[];
  isTrusted: boolean;
  hasSecrets: boolean;
  /** The mode that the team would have without the file. */
  mode: PermissionMode;
  /** Those of a person's token. */
  limits: PersonLimits | null;
}

export interface FileSettings {
  taken: UpdateTeam;
  /** Those that give no rights. */
  harmless: UpdateTeam;
  overruled: UpdateTeam;
  /** What the person's token does not allow, which no tick can change. */
  beyond: UpdateTeam;
  /** Those that need a tick. */
  widening: UpdateTeam;
  wanted: string[];
  isAgreed: boolean;
  /** Without these the work would not be checked as it should be, so no team is made. */
  missing: Field[];
  /** What `setup` could read, when that is why it needs a tick. */
  secrets: string | null;
}

export function fileSettingsOf(repo: string, facts: RepositoryFacts | undefined, choices: Choices): FileSettings {
  const { within: file, beyond } = splitByLimits(facts?.settings ?? {}, choices.limits);
  const part = (has: (field: Field) => boolean): UpdateTeam =>
    Object.fromEntries(Object.entries(file).filter(([field]) => has(field as Field)));
  const isTyped = (field: Field): boolean => choices.typed.includes(field);
  const included = facts?.includesFiles ? 'the files that .worktreeinclude names' : null;
  const secrets = choices.hasSecrets ? 'your secrets' : included;
  const context = { isSandboxed: facts?.isSandboxed ?? false, secrets, mode: choices.mode };
  const fields = fieldsThatWidenRights(
    part((field) => !isTyped(field)),
    context,
  );
  const widening = part((field) => fields.includes(field));
  const wanted = fields.map((field) => JSON.stringify([repo, field, file[field]]));
  const isAgreed = choices.isTrusted || wanted.every((one) => choices.agreed.includes(one));
  return {
    taken: part((field) => !isTyped(field) && (isAgreed || !fields.includes(field))),
    harmless: part((field) => !isTyped(field) && !fields.includes(field)),
    overruled: part(isTyped),
    beyond,
    widening,
    wanted,
    isAgreed,
    missing: isAgreed ? [] : fields.filter((field) => !isDispensable(field)),
    secrets: fields.includes('setup') ? secrets : null,
  };
}
