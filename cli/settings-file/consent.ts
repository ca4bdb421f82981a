import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SettingsFile } from '../../schema/teams/settings-file.ts';
import type { Field } from '../../schema/teams/settings-rights.ts';

/** What the user has agreed to in one checkout's settings file: an empty file for each field with its exact value. */
export class Consent {
  readonly #folder: string;
  readonly #root: string;

  constructor(dataDir: string, root: string) {
    this.#folder = join(dataDir, 'consent');
    this.#root = root;
  }

  covers(settings: SettingsFile, field: Field): boolean {
    return existsSync(this.#pathOf(field, settings[field]));
  }

  async remember(settings: SettingsFile, fields = Object.keys(settings) as Field[]): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    for (const field of fields) await writeFile(this.#pathOf(field, settings[field]), '');
  }

  #pathOf(field: Field, value: unknown): string {
    const subject = JSON.stringify([this.#root, field, value]);
    return join(this.#folder, hash('sha256', subject));
  }
}
