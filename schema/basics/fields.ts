import { z } from 'zod';
import { LIMITS } from './limits.ts';

export const Name = z.string().regex(/^[A-Za-z0-9_-]{1,64}$/, 'must be 1 to 64 letters, digits, "-" or "_"');

const isNotBlank = (text: string): boolean => text.trim() !== '';

export const Text = z.string().max(LIMITS.textChars);
export const RequiredText = Text.refine(isNotBlank, 'must not be blank');
export const Line = z.string().max(LIMITS.lineChars);
export const RequiredLine = Line.refine(isNotBlank, 'must not be blank');

/** Text that is handed to another program. A NUL cannot go there, and Linux takes no argument over 128 KiB. */
export const Argument = z
  .string()
  .max(LIMITS.argumentBytes, { abort: true })
  .refine((text) => !text.includes('\0'), 'must not contain a NUL character')
  .superRefine((text, context) => {
    const maximum = LIMITS.argumentBytes;
    if (new TextEncoder().encode(text).length <= maximum) return;
    context.addIssue({ code: 'too_big', origin: 'string', maximum, message: `is over the limit of ${maximum} bytes` });
  });
export const RequiredArgument = Argument.refine(isNotBlank, 'must not be blank');

export const Environment = z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'is not a variable name'), Argument);

export const Count = z.int().min(1).max(1_000_000);
/** A row's number as the API spells it. With 15 digits, it is still exact as a JavaScript number. */
export const rowId = (kind: string): z.ZodString => z.string().regex(/^\d{1,15}$/, `must be ${kind} id such as "1"`);
export const Time = z.iso.datetime();

function fitsDepth(value: unknown, depth: number): boolean {
  if (value === null || typeof value !== 'object') return true;
  return depth > 0 && Object.values(value).every((item) => fitsDepth(item, depth - 1));
}

export const isShallow = (value: unknown): boolean => fitsDepth(value, LIMITS.jsonDepth);

export const JsonObject = z
  .record(z.string(), z.unknown())
  .refine(isShallow, `must not nest deeper than ${LIMITS.jsonDepth} levels`);
export type JsonObject = z.infer<typeof JsonObject>;

/**
 * An object that the OpenAPI document refers to by name. A field that holds one shares its description: to describe the
 * field instead would put a copy of the object there.
 */
export function namedObject<Shape extends z.ZodRawShape>(
  name: string | { id: string; description: string },
  shape: Shape,
): z.ZodObject<Shape> {
  return z.object(shape).meta(typeof name === 'string' ? { id: name } : name) as z.ZodObject<Shape>;
}

export const PermissionMode = z
  .enum(['default', 'acceptEdits', 'plan', 'dontAsk', 'bypassPermissions'])
  .describe(
    'What runs without asking: in `default`, reads; in `acceptEdits`, also edits and sandboxed commands; in `bypassPermissions`, everything. `plan` changes nothing until a plan is approved, and `dontAsk` refuses where it would ask.',
  );
export type PermissionMode = z.infer<typeof PermissionMode>;

export const PageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(LIMITS.pageSize).default(100).describe('The most items in one page.'),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'must be the nextCursor of an earlier page')
    .optional()
    .describe('The `nextCursor` of the page before. Without it, the list starts at its oldest item.'),
});
export type PageQuery = z.infer<typeof PageQuery>;

export const WaitQuery = z.strictObject({
  wait: z.coerce
    .number()
    .min(0)
    .max(LIMITS.waitSeconds)
    .default(0)
    .describe(
      'Holds the answer for up to this many seconds. When they are up, it tells how things stand, so check it.',
    ),
});

export interface Page<T> {
  data: T[];
  nextCursor: string | null;
}

export function pageOf<T extends z.ZodType>(
  item: T,
): z.ZodObject<{ data: z.ZodArray<T>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({
    data: z.array(item).describe('The items of this page, oldest first.'),
    nextCursor: z.string().nullable().describe('The `cursor` for the next page. Null on the last.'),
  });
}
