import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { describeError, systemCode } from '../../../schema/basics/errors.ts';
import { encodingOf } from '../../../schema/basics/text.ts';
import { SETTINGS_FILE, SettingsFile } from '../../../schema/teams/settings-file.ts';
import { MAX_TEXT_BYTES, readCommittedText, Unreadable } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';
import { parseOrRefuse } from '../formats/loose-json.ts';

/** The settings that a commit holds. Null when it has none. */
export function readCommittedSettings(git: Git, commit: string): Promise<SettingsFile | null> {
  return parseSettings(readCommittedText(git, commit, SETTINGS_FILE));
}

/** The settings in a checkout, committed or not. Null when it has none. */
export function readCheckoutSettings(root: string): Promise<SettingsFile | null> {
  return parseSettings(readText(join(root, SETTINGS_FILE)));
}

async function readText(path: string): Promise<string> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_TEXT_BYTES) throw new Error(`it is over ${MAX_TEXT_BYTES} bytes`);
    const bytes = await readFile(path);
    return new TextDecoder(encodingOf(bytes)).decode(bytes);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return '';
    throw new Unreadable(describeError(error));
  }
}

/** A file with a mistake is refused whole, since going on without it would drop the checks. */
async function parseSettings(text: Promise<string>): Promise<SettingsFile | null> {
  const fields = await parseOrRefuse(text, SettingsFile.optional(), `${SETTINGS_FILE} cannot be used`);
  if (!fields) return null;
  const { $schema, ...settings } = fields;
  return settings;
}
