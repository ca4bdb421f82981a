import { randomUUID } from 'node:crypto';

/** `/healthz` names the process that answers, since an address that a dead daemon left may now be another's. */
export const INSTANCE = { header: 'muster-instance', id: randomUUID() };
