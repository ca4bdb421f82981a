import type { SettingsFile } from '../../schema/teams/settings-file.ts';
import type { Field } from '../../schema/teams/settings-rights.ts';
import { visible, warn } from '../terminal/output.ts';

/** One line for each field. Values are whole and in JSON, so that none can hide a part or pass for another line. */
export function describeSettings(settings: SettingsFile, fields = Object.keys(settings) as Field[]): string {
  return fields.map((field) => `  ${field}: ${visible(JSON.stringify(settings[field]))}`).join('\n');
}

export function warnOfBeyond(leftOut: string, beyond: SettingsFile): void {
  if (Object.keys(beyond).length === 0) return;
  warn(`${leftOut}, since your token does not allow it. The admin can allow it:\n${describeSettings(beyond)}`);
}
