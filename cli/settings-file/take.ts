import type { PersonLimits } from '../../schema/teams/person.ts';
import { SETTINGS_FILE, type SettingsFile } from '../../schema/teams/settings-file.ts';
import { splitByLimits } from '../../schema/teams/settings-limits.ts';
import {
  type Field,
  fieldsThatWidenRights,
  isDispensable,
  type RightsContext,
} from '../../schema/teams/settings-rights.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { askYesOrNo, canAsk } from '../terminal/input.ts';
import { note, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import type { Consent } from './consent.ts';
import { describeSettings, warnOfBeyond } from './describe.ts';

export interface Taking extends RightsContext {
  flags: CreateTeam;
  consent: Consent;
  /** Those of a person's token. */
  limits: PersonLimits | null;
  interrupted: AbortSignal;
}

const without = (settings: SettingsFile, fields: string[]): SettingsFile =>
  Object.fromEntries(Object.entries(settings).filter(([field]) => !fields.includes(field)));

/** A flag adds to these. To restrict a team further must not lift what the file restricts. */
const RESTRICTIONS = ['protectedPaths', 'disallowedTools'] as const;
const COMBINED: string[] = ['vars', ...RESTRICTIONS];

export function withFlags(taken: SettingsFile, flags: CreateTeam): CreateTeam {
  const team: CreateTeam = { ...taken, ...flags };
  if (taken.vars) team.vars = { ...taken.vars, ...flags.vars };
  for (const field of RESTRICTIONS) {
    if (taken[field]) team[field] = [...new Set([...taken[field], ...(flags[field] ?? [])])];
  }
  return team;
}

function describeRequest(offered: SettingsFile, fields: Field[], { secrets }: Taking): string {
  const risk = secrets && fields.includes('setup') ? `\nsetup can reach the internet, and could read ${secrets}.` : '';
  return describeSettings(offered, fields) + risk;
}

/** The part of a checkout's settings file that a run uses: what no flag sets, less what the user or their token does not allow. */
export async function takeSettings(file: SettingsFile, taking: Taking): Promise<SettingsFile> {
  const overruled = Object.keys(file).filter((field) => field in taking.flags && !COMBINED.includes(field));
  const { within: offered, beyond } = splitByLimits(without(file, overruled), taking.limits);
  const refused = taking.flags.trustRepo ? [] : await refusedFields(file, offered, taking);
  const howToAllow =
    taking.limits?.trustRepo === false
      ? 'Run in a terminal and say yes, or give the values with flags.'
      : 'Pass --trust-repo, or run in a terminal and say yes.';
  if (!refused.every(isDispensable)) {
    throw new UsageError(
      `No team was made. These settings in ${SETTINGS_FILE} need your consent, and the work would not be checked as it should be without them:\n${describeRequest(offered, refused, taking)}\n${howToAllow}`,
    );
  }
  const taken = without(offered, refused);
  if (Object.keys(taken).length > 0) note(`From ${SETTINGS_FILE}:\n${describeSettings(taken)}`);
  if (overruled.length > 0) note(`Flags win over its ${overruled.join(', ')}.`);
  if (refused.length > 0)
    warn(`Left out of ${SETTINGS_FILE}, since that widens rights: ${refused.join(', ')}. ${howToAllow}`);
  warnOfBeyond(`Left out of ${SETTINGS_FILE}`, beyond);
  return taken;
}

async function refusedFields(file: SettingsFile, offered: SettingsFile, taking: Taking): Promise<Field[]> {
  const { consent, interrupted, isSandboxed } = taking;
  // Who has agreed to a whole list has agreed to the part of it that their token allows.
  const isAgreed = (field: Field): boolean => consent.covers(offered, field) || consent.covers(file, field);
  const open = fieldsThatWidenRights(offered, taking).filter((field) => !isAgreed(field));
  if (open.length === 0 || !canAsk()) return open;
  note(`${SETTINGS_FILE} asks for more rights${isSandboxed ? '' : ', and no sandbox confines its commands'}:`);
  note(describeRequest(offered, open, taking));
  if (await askYesOrNo('Allow these in this checkout, from now on?', interrupted)) {
    await consent.remember(offered, open);
    return [];
  }
  if (interrupted.aborted) throw new Error(`Interrupted by ${interrupted.reason}. No team was made.`);
  return open;
}
