import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PreparingPglite } from '../../store/connect/preparing-pglite.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { databaseTemplate } from '../support/global-setup.ts';

test('the embedded database reuses statements, keeps only so many, and goes on after errors', async ({ skip }) => {
  skip(Boolean(TEST_CLUSTER), 'embedded mode only');
  const dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  cpSync(await databaseTemplate(), dir, { recursive: true });
  const db = new PreparingPglite(dir);
  await db.exec('create table notes (id int primary key, words text[])');
  const add = (through, id) => through.query('insert into notes values ($1, $2)', [id, ['é', null]]);
  const prepared = async () => (await db.exec('select statement from pg_prepared_statements'))[0].rows;

  expect(await add(db, 1)).toMatchObject({ affectedRows: 1 });
  await expect(add(db, 1)).rejects.toMatchObject({ code: '23505' });
  await expect(db.query('select nothing from notes')).rejects.toMatchObject({ code: '42703' });
  await expect(db.transaction((tx) => add(tx, 2).then(() => add(tx, 1)))).rejects.toMatchObject({ code: '23505' });
  const ended = await db.transaction(async (tx) => (await add(tx, 3)) && tx);
  await expect(add(ended, 4)).rejects.toThrow('closed');
  expect((await prepared()).filter(({ statement }) => statement.startsWith('insert'))).toHaveLength(1);

  for (let number = 0; number < 510; number++) await db.query(`select ${number}`);
  expect(await prepared()).toHaveLength(500);
  await add(db, 5);
  expect((await db.query('select * from notes order by id')).rows).toEqual(
    [1, 3, 5].map((id) => ({ id, words: ['é', null] })),
  );
  await db.close();
});
