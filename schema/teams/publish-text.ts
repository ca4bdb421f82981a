// The parts of a `publishError` that the dashboard has a button for.

export const CHANGED_ON_REMOTE = 'Someone else has changed it on the remote. Sync the team to take that in.';

const RESCUE = 'Get the work, as FETCH_HEAD, with: ';

export const rescueLine = (command: string): string => RESCUE + command;

/** Only the last line is Muster's own: the others quote what a remote said. */
export function rescueCommandIn(error: string): string | undefined {
  const last = error.slice(error.lastIndexOf('\n') + 1);
  return last.startsWith(RESCUE) ? last.slice(RESCUE.length) : undefined;
}
