/** One that is never closed matches too, or the search would begin again at each later one. */
const VARIABLE = /\$\{([A-Za-z_]\w*)(?:\}|:-([^}]*)\}?)/g;

/** Fills in `${NAME}` and `${NAME:-default}`. One that has no value stays as written, and is added to `unset`. */
export function expandVariables(text: string, env: Record<string, string | undefined>, unset: Set<string>): string {
  return text.replace(VARIABLE, (written, name: string, fallback: string | undefined) => {
    if (!written.endsWith('}')) return written;
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    if (fallback !== undefined) return value || fallback;
    if (value === undefined) unset.add(name);
    return value ?? written;
  });
}
