import { parentPort, workerData } from 'node:worker_threads';
import { interpret } from './interpreter.ts';

parentPort?.postMessage(await interpret(workerData));
