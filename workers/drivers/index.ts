import type { DriverName } from '../../schema/agents/drivers.ts';
import { startAcpDriver } from './acp/index.ts';
import type { StartDriver } from './driver.ts';
import { startNativeDriver } from './native/index.ts';
import { startWorkflowDriver } from './workflow.ts';

export const DRIVERS: Record<DriverName, StartDriver> = {
  native: startNativeDriver,
  workflow: startWorkflowDriver,
  acp: startAcpDriver,
};
