import { z } from 'zod';

/** As a browser writes it: in lower case, with no default port and no slash at the end. */
function originOf(entry: string, context: z.RefinementCtx): string {
  if (/^[a-z][\w+.-]*:\/\/[^/?#@*]+\/?$/i.test(entry) && URL.canParse(entry)) {
    const { protocol, host } = new URL(entry);
    return `${protocol}//${host}`;
  }
  context.addIssue({ code: 'custom', message: `"${entry}" is not an origin such as https://example.com` });
  return z.NEVER;
}

/** A list of web origins, with commas or spaces between them. */
export const Origins = z
  .string()
  .transform((list, context) => (list.match(/[^\s,]+/g) ?? []).map((entry) => originOf(entry, context)));
