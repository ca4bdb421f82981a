export const EVERY_HOST = '*';

export interface HostRule {
  /** As a URL spells it: in lower case, and an IPv6 address in brackets. */
  host: string;
  /** The rule is for the names under `host`, and not for `host` itself. */
  isWildcard: boolean;
  /** Null stands for any port. */
  port: number | null;
}

const RULE = /^(\*\.)?([\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\])(?::([1-9]\d{0,4}))?$/i;
const ADDRESS = /^(\[.*\]|[\d.]+)$/;

/** Reads `host`, `*.host` or either with a port. Null for anything else. */
export function parseHostRule(text: string): HostRule | null {
  const [, wildcard, name, port] = RULE.exec(text) ?? [];
  if (name === undefined || !URL.canParse(`http://${name}:${port ?? 80}`)) return null;
  const host = new URL(`http://${name}`).hostname;
  if (wildcard && ADDRESS.test(host)) return null;
  return { host, isWildcard: wildcard !== undefined, port: port === undefined ? null : Number(port) };
}
