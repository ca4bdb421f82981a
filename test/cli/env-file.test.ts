import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parseEnvFile } from '../../cli/run/env-file.ts';
import { BIN } from '../support/deployment.ts';

test('an env file is read as people write it', () => {
  const lines = [
    '\uFEFFFIRST=1',
    '  # an indented comment, with A=1 in it',
    '  ',
    'export SPACED = two words  # a comment',
    'EMPTY=',
    'URL=postgres://user:p#ss@host/db?a=b',
    'DOUBLE="a\\n\\"b\\" # c" # a comment',
    "SINGLE='$HOME \\n'",
    'KEY="line one',
    'line two"',
    '# the end, with no newline',
  ];
  expect(parseEnvFile(lines.join('\r\n'))).toEqual({
    FIRST: '1',
    SPACED: 'two words',
    EMPTY: '',
    URL: 'postgres://user:p#ss@host/db?a=b',
    DOUBLE: 'a\n"b" # c',
    SINGLE: '$HOME \\n',
    KEY: 'line one\nline two',
  });
});

test.each(['secret', 'B="secret', "B='secret' more", '1B=secret'])(
  'the line %s is refused by its number alone',
  (line) => {
    expect(() => parseEnvFile(`A=1\n${line}\nC=3\n`)).toThrow(/^line 2 (?!.*secret)/);
  },
);

test("the flag is Muster's, although Node has one of the same name", () => {
  const { status, stdout } = spawnSync(BIN, ['run', '--env-file', '/no/such/file', '--help'], {
    env: { PATH: process.env.PATH },
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, expect.stringContaining('Usage: muster run')]);
});
