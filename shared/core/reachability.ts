import { z } from 'zod';
import type { Decision } from './decision.ts';
import { unreachable } from './findings/cluster.ts';
import { SECOND_MS } from './time.ts';

const FAILED_SWEEPS = 3;
// With frequent sweeps, three failures could still be one blip.
const SHORTEST_OUTAGE_MS = 10 * SECOND_MS;

export const reachabilitySchema = z.object({
  failures: z.number().optional(),
  sinceMs: z.number().optional(),
});
export type Reachability = z.infer<typeof reachabilitySchema>;

/** `failure` is why the last sweep failed, if it did. */
export function decideReachability(
  failure: string | undefined,
  { failures = 0, sinceMs }: Reachability,
  nowMs: number,
): Decision<never, Reachability> {
  if (failure === undefined) return { findings: [], memory: {} };
  const memory = { failures: Math.min(failures + 1, FAILED_SWEEPS), sinceMs: sinceMs ?? nowMs };
  const hasLasted =
    memory.failures === FAILED_SWEEPS && nowMs >= memory.sinceMs + SHORTEST_OUTAGE_MS;
  return { findings: hasLasted ? [unreachable(failure)] : [], memory };
}
