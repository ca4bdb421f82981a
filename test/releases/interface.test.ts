import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { program } from '../../cli/program.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { apiBreaks, inputBreaks } from './api-breaks.ts';
import { readCommands, readExports, readMcpTools, readVariables } from './interface.ts';
import { readRecorded, releases } from './recordings.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const muster = sharedMuster();

const helpOf = (command) =>
  command.reduce((parent, name) => parent.commands.find((child) => child.name() === name), program).helpInformation();

describe.each(releases())('a program that was written against release %s', (release) => {
  const released = readRecorded(release, 'interface.json');
  const lacking = (kind, current) => released[kind].filter((name) => !current.includes(name));

  test('finds all that its OpenAPI document had', async () => {
    expect(apiBreaks(readRecorded(release, 'openapi.json'), await muster.ok('GET', '/openapi.json'))).toEqual([]);
  });

  test('finds its MCP tools, and they take what they took', async () => {
    const tools = await readMcpTools(muster);
    const breaks = Object.entries(released.mcpTools).flatMap(([name, input]) => inputBreaks(name, input, tools[name]));
    expect(breaks).toEqual([]);
  });

  test.skipIf(process.env.MUSTER_TEST_DATABASE_URL)('finds its commands, flags, variables and exports', async () => {
    expect(lacking('commands', await readCommands(helpOf))).toEqual([]);
    expect(lacking('variables', readVariables(ROOT))).toEqual([]);
    expect(lacking('exports', await readExports(ROOT))).toEqual([]);
  });
});
