/** Aborts on the first SIGINT or SIGTERM, with its name as the reason. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => (controller.signal.aborted ? process.exit(1) : controller.abort(name)));
  }
  return controller.signal;
}
