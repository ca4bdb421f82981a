import type { ReactNode } from 'react';
import { useCall } from '../data/query.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text } from '../ui/limits.tsx';
import { Loaded } from '../ui/states.tsx';
import { useTeam } from './scope.tsx';

/** What a run of the checks printed. If it did not pass, the parts that say why come first. */
export function CheckOutput({ id }: { id: string }): ReactNode {
  const query = useCall('getCheck', { team: useTeam().team.name, check: id });
  return (
    <Loaded query={query} what="the output">
      {({ failures, output }) => {
        const whole = <Text kind="output" text={output || 'It printed nothing.'} />;
        if (failures === '' || failures.trim() === output.trim()) return whole;
        return (
          <div className="spaced">
            <Text kind="code" text={failures} chars={20_000} />
            <Disclosure className="whole-output" summary="The whole output">
              {whole}
            </Disclosure>
          </div>
        );
      }}
    </Loaded>
  );
}
