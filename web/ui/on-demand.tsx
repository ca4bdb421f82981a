import { type ComponentType, lazy, type ReactNode, Suspense } from 'react';
import { Boundary } from './states.tsx';

/** A component whose code is fetched when it is first drawn. If that fails, the rest of the page stays. */
export function onDemand<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  meanwhile?: ReactNode,
): (props: Props) => ReactNode {
  const Fetched = lazy(async () => ({ default: await load() }));
  return (props) => (
    <Boundary>
      <Suspense fallback={meanwhile}>
        <Fetched {...props} />
      </Suspense>
    </Boundary>
  );
}
