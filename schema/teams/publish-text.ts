// What a person is told when their work could not be published. The dashboard has buttons for it.

export const CHANGED_ON_REMOTE = 'Someone else has changed it on the remote. Sync the team to take that in.';

const RESCUE = 'Get the work, as FETCH_HEAD, with: ';

export const rescueLine = (command: string): string => RESCUE + command;

/** Only the last line is Muster's own: the others quote what a remote said. */
export function rescueCommandIn(error: string): string | undefined {
  const last = error.slice(error.lastIndexOf('\n') + 1);
  return last.startsWith(RESCUE) ? last.slice(RESCUE.length) : undefined;
}

/** For a colleague's commands. Behind a proxy, only the client knows by what address it reaches the server. */
export const remoteOfTeam = (team: string): string => `"$MUSTER_URL/git/${team}"`;

export const withServerUrl = (command: string, url: string): string =>
  command.replace('"$MUSTER_URL/', () => `"${url}/`);
