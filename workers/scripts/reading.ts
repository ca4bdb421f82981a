// What comes out of the sandbox is JSON of any shape. Each of these throws a `MusterError` that says what is wrong.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { z } from 'zod';
import { AgentRequest, WorkflowMeta } from '../../schema/agents/workflow.ts';
import { invalid, invalidInput } from '../../schema/basics/errors.ts';
import { isShallow } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';

function read<T>(what: string, schema: z.ZodType<T>, json: string): T {
  const { data, error } = schema.safeParse(JSON.parse(json));
  if (error) throw invalid(`Bad ${what}. ${invalidInput(error).message}`);
  return data;
}

export const readMeta = (json = '{}'): WorkflowMeta => read('meta', WorkflowMeta, json);

export async function readRequest(json: string): Promise<AgentRequest> {
  // Checking a schema takes milliseconds, and hundreds of calls may come in a row.
  await nextTurn();
  return read('arguments for agent()', AgentRequest, json);
}

export function readReturned(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (isShallow(value)) return value;
  throw invalid(`Its return value nests deeper than ${LIMITS.jsonDepth} levels.`);
}
