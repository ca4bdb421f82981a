import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export const CHROMIUM = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

const OFFLINE = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export const launchChromium = (home) =>
  chromium.launch({
    executablePath: CHROMIUM,
    args: ['--disable-gpu', '--no-first-run', ...OFFLINE],
    env: { PATH: process.env.PATH, HOME: home },
  });

/** A tab that records each URL that it asks for, and as `faults` its uncaught errors and what its policy blocks. */
export async function openTab(browser) {
  const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
  const [urls, faults] = [[], []];
  page.setDefaultTimeout(60_000);
  page.on('request', (request) => urls.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.stack));
  // A refused or broken request is logged too, and the page handles those.
  page.on('console', (line) => {
    if (line.type() === 'error' && !line.text().startsWith('Failed to load resource')) faults.push(line.text());
  });
  return { page, urls, faults };
}
