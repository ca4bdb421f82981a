export const randomSuffix = (): string =>
  [...crypto.getRandomValues(new Uint8Array(2))].map((byte) => byte.toString(16).padStart(2, '0')).join('');

/** The first words of a goal, or the number of the issue that it comes from. The suffix keeps two alike apart. */
export function nameFromGoal(goal: string, issue: string | undefined, suffix = randomSuffix()): string {
  const text = issue === undefined ? goal : `issue ${/(\d+)\/?([?#]\D.*)?$/.exec(issue)?.[1] ?? ''}`;
  const words = text
    .slice(0, 200)
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['team'];
  return `${words.slice(0, 4).join('-').slice(0, 40)}-${suffix}`;
}
