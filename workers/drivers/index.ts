import type { StartDriver } from './driver.ts';
import { startNativeDriver } from './native/index.ts';
import { startWorkflowDriver } from './workflow.ts';

export const DRIVERS = {
  native: startNativeDriver,
  workflow: startWorkflowDriver,
} satisfies Record<string, StartDriver>;
