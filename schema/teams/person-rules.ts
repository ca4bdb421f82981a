import type { PersonLimits } from './person.ts';

/** The allow rules that a person may not add to a team. Other tokens have no such limit. */
export function rulesBeyond(limits: PersonLimits | null | undefined, rules: string[]): string[] {
  const isGiven = (rule: string): boolean =>
    !limits || limits.allowedTools.some((given) => given === '*' || given === rule || rule.startsWith(`${given}(`));
  return rules.filter((rule) => !isGiven(rule));
}
