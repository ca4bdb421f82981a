import { join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { systemCode } from '../../schema/basics/errors.ts';
import { foldersAbove } from '../git/tree-editor.ts';
import { withFileBeneath } from '../paths/beneath.ts';

const MOST_BYTES = 100_000;

/** Tells the paths that git certainly does not ignore. Exceptions are left out, so that it errs the safe way. */
export class IgnoreRules {
  readonly #root: string;
  readonly #excluded = ignore({ ignorecase: false });
  readonly #compiled = new Map<string, { text: string; rules: Ignore }>();

  constructor(root: string) {
    this.#root = root;
  }

  /** Patterns that git has been given outside the files. */
  exclude(patterns: string): void {
    this.#excluded.add(patterns);
  }

  async mayCover(path: string): Promise<boolean> {
    if (this.#excluded.ignores(path)) return true;
    for (const folder of foldersAbove(path)) {
      const text = await this.#textIn(folder);
      if (text === null || (text !== '' && this.#rulesOf(folder, text).ignores(relative(folder, path)))) return true;
    }
    return false;
  }

  /** Null for a file that only git can judge. */
  async #textIn(folder: string): Promise<string | null> {
    try {
      return await withFileBeneath(this.#root, join(this.#root, folder, '.gitignore'), { to: 'read' }, async (file) =>
        (await file.stat()).size > MOST_BYTES ? null : file.readFile('utf8'),
      );
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      return systemCode(error) === 'ENOENT' ? '' : null;
    }
  }

  #rulesOf(folder: string, text: string): Ignore {
    const known = this.#compiled.get(folder);
    if (known?.text === text) return known.rules;
    const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/);
    const rules = ignore({ ignorecase: false }).add(lines.filter((line) => !line.startsWith('!')));
    this.#compiled.set(folder, { text, rules });
    return rules;
  }
}
