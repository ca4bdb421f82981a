import { expect, onTestFinished, test, vi } from 'vitest';
import { newWebhookSecret, postSigned } from '../../server/background/webhook-request.ts';
import { retryDelayMs } from '../../server/background/webhooks.ts';
import { nextRun, planTiming } from '../../store/schedules/timing.ts';
import { never } from '../support/model.ts';
import { startReceiver } from '../support/receiver.ts';

const NEW_YORK = 'America/New_York';

// biome-ignore format: a table
test.each([
  ['a skipped time fires when the clocks jump', '30 2 * * *', NEW_YORK, '03-13T00:00', ['03-13T07:30', '03-14T07:00', '03-15T06:30']],
  ['a repeated time fires the first time only', '30 1 * * *', NEW_YORK, '11-06T00:00', ['11-06T05:30', '11-07T05:30', '11-08T06:30']],
  ['nor again for a daemon that starts in the repeated hour', '30 1 * * *', NEW_YORK, '11-07T06:10', ['11-08T06:30']],
  ['the same east of Greenwich', '30 2 * * *', 'Europe/Berlin', '10-30T12:00', ['10-31T00:30', '11-01T01:30']],
  ['an hourly job goes on through the repeated hour', '0 * * * *', NEW_YORK, '11-07T04:40', ['11-07T05:00', '11-07T06:00', '11-07T07:00']],
  ['and through the skipped one', '0 * * * *', NEW_YORK, '03-14T05:40', ['03-14T06:00', '03-14T07:00', '03-14T08:00']],
  ['a day can lack its midnight', '0 0 * * *', 'America/Santiago', '09-04T12:00', ['09-05T04:00', '09-06T03:00']],
  ['a shift can be half an hour', '45 1 * * *', 'Australia/Lord_Howe', '04-03T00:00', ['04-03T14:45', '04-04T15:15']],
  ['either day field may match, and 7 is Sunday', '0 0 3 * 7', 'UTC', '02-01T00:00', ['02-03T00:00', '02-07T00:00']],
])('%s', (_, cron, timezone, from, expected) => {
  let time = new Date(`2027-${from}Z`);
  const times = expected.map(() => {
    time = nextRun({ cron, timezone, at: null }, time);
    return time.toISOString().slice(5, 16);
  });
  expect(times).toEqual(expected);
});

const NOW = new Date('2027-01-01T12:00:00Z');

test.each([
  [{ at: '2027-07-01T09:00:00', timezone: NEW_YORK }, '2027-07-01T13:00:00Z'],
  [{ at: '2027-07-01T09:00' }, '2027-07-01T09:00:00Z'],
  [{ at: '2027-07-01T09:00:00+02:00', timezone: NEW_YORK }, '2027-07-01T07:00:00Z'],
  [{ at: '2027-01-01T11:59:00Z' }, '2027-01-01T11:59:00Z'],
  [{ cron: ' 0  9 * * MON\r\n' }, '2027-01-04T09:00:00Z'],
])('%j is first due at %s', (when, expected) => {
  expect(planTiming(when, NOW).nextAt).toEqual(new Date(expected));
});

test.each([
  [{}, 'either'],
  [{ cron: '* * * * *', at: '2027-07-01T09:00:00Z' }, 'either'],
  [{ cron: '61 * * * *' }, 'minute: 61'],
  [{ cron: 'every night' }, 'cannot be read'],
  [{ cron: '2027-07-01T09:00:00' }, 'not a cron expression'],
  [{ cron: '0 0 31 2 *' }, 'never'],
  [{ cron: '* * * * *', timezone: 'Mars/Olympus' }, 'not a time zone'],
  [{ at: '2026-01-01T12:00:00Z' }, 'has passed'],
  [{ at: '2026-01-01T12:00:00', timezone: NEW_YORK }, 'has passed'],
  [{ at: '0000-01-01T00:00:00' }, 'has passed'],
  [{ at: '9999-12-31T23:59:59' }, '100 years'],
])('%j is refused', (when, cause) => {
  expect(() => planTiming(when, NOW)).toThrow(cause);
});

test('retries begin within a second, slow down, and are never over ten minutes apart', () => {
  expect(retryDelayMs(1)).toBeLessThanOrEqual(1_000);
  expect(retryDelayMs(5)).toBeGreaterThan(12_000);
  expect(retryDelayMs(5_000)).toSatisfy((ms) => ms >= 480_000 && ms <= 600_000);
});

test('a receiver that never answers is given up on, and one that is gone is an outcome too', async () => {
  const receiver = await startReceiver(never);
  const webhook = { url: receiver.url, secret: newWebhookSecret() };
  const post = () => postSigned(webhook, 'evt_1', '{}', new AbortController().signal);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const outcome = post();
  await receiver.gets();
  vi.advanceTimersByTime(8_000);
  expect(await outcome).toEqual({ status: null, error: 'No answer came in 8 s.' });
  receiver.close();
  expect(await post()).toEqual({ status: null, error: expect.stringContaining('ECONNREFUSED') });
});
