// What a client sends, made into values that handlers can trust.

import { hash } from 'node:crypto';
import { z } from 'zod';
import { TokenId } from '../../schema/api/token.ts';
import { WebhookId } from '../../schema/api/webhook.ts';
import { describeError, invalid, invalidInput, MusterError } from '../../schema/basics/errors.ts';
import { Name } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { clip } from '../../schema/basics/text.ts';
import { MemoryId } from '../../schema/project/memory.ts';
import { ApprovalId } from '../../schema/teams/approval.ts';
import { CheckId } from '../../schema/teams/check.ts';
import { ScheduleId } from '../../schema/teams/schedule.ts';
import { TaskId } from '../../schema/teams/task.ts';
import type { RequestKey } from '../../store/transaction/idempotency.ts';

export const IdempotencyKey = z.string().min(1).max(255);

/** Validation costs time and memory for each wrong value, and a body within the byte limit can hold millions. */
const MOST_VALUES = 100_000;

export function validate<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw invalidInput(error);
  return data;
}

export const PARAMS = {
  command: [Name, 'not_found'],
  team: [Name, 'team_not_found'],
  agent: [Name, 'agent_not_found'],
  id: [TaskId, 'task_not_found'],
  approval: [ApprovalId, 'request_not_found'],
  check: [CheckId, 'not_found'],
  scheduleId: [ScheduleId, 'schedule_not_found'],
  webhookId: [WebhookId, 'webhook_not_found'],
  memoryId: [MemoryId, 'memory_not_found'],
  tokenId: [TokenId, 'token_not_found'],
} as const;

/** A name that could not exist is simply not found. */
export function validateParam(name: string, value = ''): string {
  const [schema, code] = PARAMS[name as keyof typeof PARAMS];
  if (schema.safeParse(value).success) return value;
  throw new MusterError(code, `There is no ${name === 'id' ? 'task' : name.replace(/Id$/, '')} "${clip(value, 80)}".`);
}

/** The body is JSON whatever its Content-Type says, so that a plain `curl -d` works. */
export async function readJsonBody(request: Request): Promise<unknown> {
  const tooLarge = (): MusterError =>
    new MusterError('too_large', `The body is over the limit of ${LIMITS.bodyBytes} bytes.`);
  const length = request.headers.get('content-length');
  if (Number(length) > LIMITS.bodyBytes) throw tooLarge();
  // Node holds a body to its stated length, so that one can be read whole, without the cost of a web stream.
  const reading = length === null ? readChunked(request) : request.arrayBuffer().then((bytes) => Buffer.from(bytes));
  const body = await reading.catch((error: unknown) => {
    throw invalid(`The body broke off: ${describeError(error)}`);
  });
  if (body.length > LIMITS.bodyBytes) throw tooLarge();
  return parseJson(body);
}

/** Stops at the first chunk that is over the limit. */
async function readChunked({ body }: Request): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling would close the connection before the refusal is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > LIMITS.bodyBytes) break;
  }
  return Buffer.concat(chunks);
}

/** Nothing at all counts as `{}`. */
export function parseJson(bytes: Uint8Array): unknown {
  let value: unknown;
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    value = text.trim() === '' ? {} : JSON.parse(text);
  } catch (error) {
    throw invalid(`The body is not JSON: ${describeError(error)}`);
  }
  assertFewValues(value);
  return value;
}

function assertFewValues(root: unknown): void {
  const values = [root];
  for (const value of values) {
    if (value === null || typeof value !== 'object') continue;
    for (const item of Array.isArray(value) ? value : Object.values(value)) {
      if (values.push(item) > MOST_VALUES)
        throw new MusterError('too_large', `The body is over the limit of ${MOST_VALUES} JSON values.`);
    }
  }
}

/**
 * A key belongs to its `scope`, the token and the path, so that no client gets another's answer. `body` must have been
 * validated, which bounds its depth.
 */
export function requestKeyOf(header: string | undefined, scope: string, body: unknown): RequestKey | null {
  if (header === undefined) return null;
  if (!IdempotencyKey.safeParse(header).success) throw invalid('Idempotency-Key must have 1 to 255 characters.');
  const fingerprint = hash('sha256', JSON.stringify(body, withSortedKeys));
  return { key: `${scope} ${header}`, fingerprint };
}

/** A client that repeats a request may well write its fields in another order. */
function withSortedKeys(_key: string, value: unknown): unknown {
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
