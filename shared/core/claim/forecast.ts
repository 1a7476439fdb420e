import { mostUrgentFirst, type Finding } from '../findings/finding.ts';
import { fillsAtCeiling, fillsBeforeGrowth } from '../findings/usage.ts';
import { hasFinished, podsUsing } from '../kubernetes/pod.ts';
import { STATE_OF_REASON, type Reason } from '../reasons.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../time.ts';
import { nextGrowthAtMs } from '../usage/next-growth.ts';
import { fullAtMs } from '../usage/usage.ts';
import { GAP_WHILE_FULL_MS } from './autogrow.ts';
import type { ClaimSnapshot } from './snapshot.ts';

/** How soon a disk must fill to page, when nobody can say how long its wait will be. */
const OPEN_ENDED_WAIT_MS = HOUR_MS;
const USUAL_GROWTH_MS = 5 * MINUTE_MS;
const SHORTEST_WAIT_MS = 10 * MINUTE_MS;
// A fill rate wavers. A page holds this long, and until the disk has twice the time it needs.
const SHORTEST_PAGE_MS = 30 * MINUTE_MS;

const NOT_IN_THE_WAY: readonly Reason[] = ['UsageUnknown', 'StepPostponed'];

/** Pages if the disk will be full before it can grow. A wait that it outlasts stays a notice. */
export function forecast(
  snapshot: ClaimSnapshot,
  findings: readonly Finding[],
  state: { isAtCeiling: boolean; fillingSinceMs: number | undefined },
): { finding: Finding; sinceMs: number; idleSinceMs: number | undefined } | undefined {
  const { nowMs, claim, usage } = snapshot;
  // A growth that is under way is in nobody's way, until it has taken longer than they do.
  const isSlow = nowMs >= (snapshot.memory.expansion?.stage.sinceMs ?? nowMs) + USUAL_GROWTH_MS;
  const wait = mostUrgentFirst(findings).find(
    ({ reason }) =>
      (STATE_OF_REASON[reason] !== 'resizing' || isSlow) && !NOT_IN_THE_WAY.includes(reason),
  );
  if (wait === undefined && !state.isAtCeiling) return undefined;
  // Nothing writes to a disk that no pod has, so its page ends unless a pod soon comes back.
  const isIdle =
    state.fillingSinceMs !== undefined && podsUsing(claim, snapshot.pods).every(hasFinished);
  const idleSinceMs = isIdle ? (snapshot.memory.idleSinceMs ?? nowMs) : undefined;
  if (nowMs >= (idleSinceMs ?? Infinity) + GAP_WHILE_FULL_MS) return undefined;

  const atMs = usage?.kind === 'known' ? fullAtMs(usage, nowMs) : undefined;
  const leftMs = atMs === undefined ? undefined : atMs - nowMs;
  const neededMs = wait ? expectedWaitMs(snapshot, wait) : DAY_MS;
  const isInDanger =
    state.fillingSinceMs === undefined
      ? (leftMs ?? Infinity) < neededMs
      : (leftMs ?? Infinity) < 2 * neededMs ||
        usage?.kind !== 'known' ||
        nowMs < state.fillingSinceMs + SHORTEST_PAGE_MS;
  if (!isInDanger) return undefined;

  return {
    finding: wait ? fillsBeforeGrowth(wait, leftMs) : fillsAtCeiling(claim, leftMs),
    sinceMs: state.fillingSinceMs ?? nowMs,
    idleSinceMs,
  };
}

function expectedWaitMs(snapshot: ClaimSnapshot, wait: Finding): number {
  const { nowMs, claim, settings, volumeRecord } = snapshot;
  const { ledger } = volumeRecord;
  if (STATE_OF_REASON[wait.reason] === 'resizing') return SHORTEST_WAIT_MS;
  const isEndForeseen = wait.reason === 'EbsOptimizing' && ledger.length > 0;
  const endMs =
    wait.nextAttemptAtMs ??
    (isEndForeseen
      ? nextGrowthAtMs(ledger, settings.ebsLimit, claim.capacityBytes, nowMs)
      : nowMs + OPEN_ENDED_WAIT_MS);
  return Math.min(Math.max(endMs - nowMs, SHORTEST_WAIT_MS), DAY_MS);
}
