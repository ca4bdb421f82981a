import { z } from 'zod';
import { EVERY_HOST, parseHostRule } from './host-rule.ts';

export const AllowedHost = z
  .string()
  .max(300)
  .refine(
    (text) => text === EVERY_HOST || parseHostRule(text) !== null,
    'must be host, *.host, host:port or *, with no scheme or path',
  );
