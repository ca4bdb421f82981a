import type { ReactNode } from 'react';
import { percent } from '../format.ts';
import type { Tone } from '../ui/status.tsx';

/** A share of something that runs out turns amber as it nears the end. */
export function Meter({ share, label, tone }: { share: number; label: string; tone?: Tone }): ReactNode {
  const shown = tone ?? (share >= 0.85 ? 'attention' : 'active');
  return (
    <svg className={`meter ${shown}`} role="img" aria-label={`${label}: ${percent(share)}`}>
      <rect width={`${Math.min(share, 1) * 100}%`} height="100%" />
    </svg>
  );
}
