const MARKER = /\[masked \$([A-Za-z_]\w*)\]/g;

function countMarkers(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [, name = ''] of text.matchAll(MARKER)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

/** The variables whose marker stands more often in `after` than in `before`. */
export function addedMarkers(before: string, after: string): string[] {
  const added = [...countMarkers(after)];
  const had = added.length > 0 ? countMarkers(before) : null;
  return added.filter(([name, count]) => count > (had?.get(name) ?? 0)).map(([name]) => name);
}

export const explainMarker = (name: string): string =>
  `[masked $${name}] is only how you are shown the secret value of ${name}, and must not be written to a file. ` +
  `Leave the text that it hides as it is, with an Edit that goes around it, or have the code read $${name}.`;
