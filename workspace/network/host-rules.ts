import type { HostRule } from '../../schema/project/host-rule.ts';

export const LOCALHOST = ['localhost', '127.0.0.1', '::1'];

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, '');
export const isLocalhost = (host: string): boolean => LOCALHOST.includes(withoutBrackets(host));

/** The rule that lets a connection through. One that names the host comes before a wildcard. */
export function ruleFor(rules: HostRule[], host: string, port: number): HostRule | undefined {
  const forPort = rules.filter((rule) => (rule.port ?? port) === port);
  return (
    forPort.find((rule) => !rule.isWildcard && (rule.host === host || (isLocalhost(rule.host) && isLocalhost(host)))) ??
    forPort.find((rule) => rule.isWildcard && host.endsWith(`.${rule.host}`))
  );
}

export const ruleForUrl = (rules: HostRule[], url: URL): HostRule | undefined =>
  ruleFor(rules, url.hostname, Number(url.port || (url.protocol === 'https:' ? 443 : 80)));
