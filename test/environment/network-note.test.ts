import { expect, test } from 'vitest';
import { networkNote } from '../../workspace/sandbox/network-note.ts';

test.for([
  ["FileNotFoundError: [Errno 2] No such file or directory: 'a'", false],
  ["ModuleNotFoundError: No module named 'a'", false],
  ['FAIL test_unknownHostname', false],
  ['npm error code ENOTFOUND', true],
  ['java.net.UnknownHostException: a.test', true],
  ['ConnectionRefusedError: [Errno 111] Connection refused', true],
])('%s: whether the network is blamed is %s', ([output, isBlamed]) => {
  expect(networkNote({ allowedHosts: [], refused: [], output, hasSucceeded: false }) !== null).toBe(isBlamed);
});
