/** What decides an agent's next step: a model, or a workflow's script. Leases, files and landing are the same for all. */
export type DriverName = 'native' | 'workflow';

export interface DriverTraits {
  /** It can be sent mail and prompts. One that cannot looks up its agents' answers itself, and runs only once. */
  readsMail: boolean;
  /** Muster keeps a transcript of it, which can be compacted and cleared. */
  hasConversation: boolean;
}

const DRIVERS: Record<DriverName, DriverTraits> = {
  native: { readsMail: true, hasConversation: true },
  workflow: { readsMail: false, hasConversation: false },
};

export const driverOf = ({ driver }: { driver: DriverName }): DriverTraits => DRIVERS[driver];
