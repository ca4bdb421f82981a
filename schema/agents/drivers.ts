/**
 * What decides an agent's next step: a model, a workflow's script, or another vendor's agent that speaks the Agent
 * Client Protocol. Leases, files and landing are the same for all.
 */
export type DriverName = 'native' | 'workflow' | 'acp';

export interface DriverTraits {
  /** It can be sent mail and prompts. One that cannot looks up its agents' answers itself, and runs only once. */
  readsMail: boolean;
  /** Muster keeps a transcript of it, which can be cleared. */
  hasConversation: boolean;
  /** It talks to models of its own: Muster neither builds its requests nor compacts them, and needs no key for it. */
  bringsModel: boolean;
  /** It passes on the note of an approved call itself, once the call is under way: news before that could cut it short. */
  relaysNotes: boolean;
}

const DRIVERS: Record<DriverName, DriverTraits> = {
  native: { readsMail: true, hasConversation: true, bringsModel: false, relaysNotes: false },
  workflow: { readsMail: false, hasConversation: false, bringsModel: false, relaysNotes: false },
  acp: { readsMail: true, hasConversation: true, bringsModel: true, relaysNotes: true },
};

export const driverOf = ({ driver }: { driver: DriverName }): DriverTraits => DRIVERS[driver];
