import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Layout } from '../../workspace/layout.ts';
import { writeFiles } from '../support/git.ts';

test('removing a folder takes read-only parts along, follows no link, and stays in the data directory', async () => {
  const dir = fs.mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  writeFiles(dir, { 'outside/kept': '', 'data/work/-rf $x/locked/file': '' });
  const layout = new Layout(join(dir, 'data'));
  const doomed = join(layout.work, '-rf $x');
  fs.symlinkSync(join(dir, 'outside'), join(doomed, 'link'));
  fs.chmodSync(join(doomed, 'locked'), 0o500);

  await layout.remove(doomed);
  await layout.remove(doomed);
  await expect(layout.remove(join(layout.work, '../../outside'))).rejects.toThrow('Refusing to delete');
  expect(fs.readdirSync(layout.work)).toEqual([]);
  expect(fs.readdirSync(join(dir, 'outside'))).toEqual(['kept']);
});

test('a removal that is given up is no error, and a later one finishes it', async () => {
  const dir = fs.mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  writeFiles(dir, { 'work/tree/file': '' });
  const layout = new Layout(dir);
  const doomed = join(layout.work, 'tree');

  await layout.remove(doomed, AbortSignal.abort());
  expect(fs.readdirSync(doomed)).toEqual(['file']);

  const giveUp = new AbortController();
  const removing = layout.remove(doomed, giveUp.signal);
  giveUp.abort();
  await expect(removing).resolves.toBeUndefined();

  await layout.remove(doomed);
  expect(fs.readdirSync(layout.work)).toEqual([]);
});
