import { BaseSequencer } from 'vitest/node';

/** These take long for their size, and spend much of it waiting for leases and restarts. */
const SLOW = ['/test/chaos/', '/test/faults/', '/test/cli/', '/test/operations/'];

/** Vitest starts the largest files first. A slow one that started last would run on alone, with the other cores idle. */
export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    const slow = SLOW.flatMap((folder) => sorted.filter(({ moduleId }) => moduleId.includes(folder)));
    return [...new Set([...slow, ...sorted])];
  }
}
