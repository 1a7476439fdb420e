import type { Finding } from '../findings/finding.ts';
import { overQuota } from '../findings/request.ts';
import * as say from '../findings/usage.ts';
import { committedBytes, isExpanding, type Claim } from '../kubernetes/claim.ts';
import { podsMounting } from '../kubernetes/pod.ts';
import { counts } from '../kubernetes/quota.ts';
import { GI, roundDownToGi, smallest } from '../quantity.ts';
import { DAY_MS, MINUTE_MS } from '../time.ts';
import { mayNeedStep, planStep } from '../usage/step.ts';
import { fullAtMs, usedShare, type Usage } from '../usage/usage.ts';
import { volumeMaximumBytes } from './guards.ts';
import type { Intent } from './intent.ts';
import type { ClaimMemory } from './memory.ts';
import { growTo, NOTHING, type Outcome } from './request.ts';
import type { ClaimSnapshot, Glance } from './snapshot.ts';

const NEARLY_FULL_SHARE = 0.9;
const HELD_UP_THRESHOLD_PART = 0.96;
/** Also how long a pod may take to be replaced before its disk counts as unused. */
export const GAP_WHILE_FULL_MS = 10 * MINUTE_MS;

export function isNearlyFull(usage: Usage): boolean {
  return usedShare(usage) >= NEARLY_FULL_SHARE;
}

/** A claim that is above its ceiling was sized by a person, and is theirs to watch. */
export function growsByUsage(claim: Claim, { autogrow }: Intent): boolean {
  // Nobody can tell how much of a raw block volume is used.
  if (!claim.isBound || claim.isBlock) return false;
  return autogrow !== undefined && claim.capacityBytes <= autogrow.ceilingBytes;
}

/** While an expansion is pending no step is taken: that is what makes it one target per cause. */
export function isStepDue(glance: Glance): boolean {
  const { claim, intent, usage } = glance;
  if (!growsByUsage(claim, intent) || isExpanding(claim) || usage?.kind !== 'known') return false;
  const hasRoom = claim.capacityBytes + GI <= (intent.autogrow?.ceilingBytes ?? 0n);
  const leftMs = (fullAtMs(usage, usage.sampledAtMs) ?? Infinity) - usage.sampledAtMs;
  const isAtRisk = isNearlyFull(usage) || leftMs < 2 * DAY_MS;
  const isWatched = hasRoom || isAtRisk || glance.memory?.isStepHeldUp === true;
  return isWatched && mayNeedStep(usage, thresholdOf(glance));
}

/** Use wavers, and an incident must not fire and resolve with it. */
function thresholdOf({ intent, memory }: Glance): number {
  const share = intent.autogrow?.thresholdShare ?? 1;
  return memory?.isStepHeldUp ? share * HELD_UP_THRESHOLD_PART : share;
}

/** Nor must it with one failed scrape. */
export function awaitsFigures(snapshot: ClaimSnapshot, gapSinceMs: number | undefined): boolean {
  const { nowMs, claim, intent, memory } = snapshot;
  const isIdle = !isExpanding(claim) && intent.wantedBytes === undefined;
  const isShortGap = gapSinceMs !== undefined && nowMs < gapSinceMs + GAP_WHILE_FULL_MS;
  return memory.isStepHeldUp === true && isIdle && isShortGap;
}

export interface UsageOutcome extends Outcome {
  step?: ClaimMemory['step'];
  isAtCeiling?: boolean;
}

export function answerUsage(snapshot: ClaimSnapshot): UsageOutcome {
  const { nowMs, claim, intent, usage, settings, volume } = snapshot;
  if (!intent.autogrow || usage?.kind !== 'known' || !isStepDue(snapshot)) return NOTHING;

  const grantedBytes = smallest(
    intent.autogrow.ceilingBytes,
    ...[settings.maxSizeBytes ?? [], volumeMaximumBytes(snapshot) ?? []].flat(),
    ...snapshot.claimLimits.map(({ maxBytes }) => maxBytes),
  );
  const [tightest] = snapshot.allowances
    .filter((allowance) => counts(allowance, claim.className))
    .sort((a, b) => Number(a.freeBytes - b.freeBytes));
  const affordableBytes = tightest ? committedBytes(claim) + tightest.freeBytes : grantedBytes;

  const step = planStep({
    usage,
    sizeBytes: claim.capacityBytes,
    ceilingBytes: smallest(grantedBytes, affordableBytes),
    thresholdShare: thresholdOf(snapshot),
    ledger: snapshot.volumeRecord.ledger,
    ebsLimit: volume?.ebsVolumeId === undefined ? undefined : settings.ebsLimit,
    nowMs,
  });

  if (step.kind === 'grow') {
    const { fileSystemBytes } = usage;
    const outcome = growTo(snapshot, step.toBytes, 'usage');
    const note = { toBytes: String(step.toBytes), why: step.explanation, fileSystemBytes };
    return outcome.action ? { ...outcome, step: note } : outcome;
  }
  if (step.cause === 'calm') return NOTHING;
  if (step.cause !== 'ceiling') return { findings: [say.postponed(step)] };
  return tightest && roundDownToGi(grantedBytes) > claim.capacityBytes
    ? { findings: [overQuota(claim, tightest, GI)] }
    : { findings: [], isAtCeiling: true };
}

type GapMemory = Pick<ClaimMemory, 'usageGapSinceMs' | 'wasNearlyFull'>;

/** Unknown is not zero: a gap that lasts is reported. */
export function watchForGap(
  snapshot: ClaimSnapshot,
  before: GapMemory,
): { findings: Finding[]; memory: GapMemory } {
  const { nowMs, claim, intent, usage, settings } = snapshot;
  const noGap = (wasNearlyFull?: boolean): ReturnType<typeof watchForGap> => ({
    findings: [],
    memory: { usageGapSinceMs: undefined, wasNearlyFull },
  });

  if (!growsByUsage(claim, intent)) return noGap();
  if (usage?.kind === 'known') return noGap(isNearlyFull(usage) || undefined);
  // kubelet measures only what is mounted, and what is not mounted does not fill.
  const isMounted = podsMounting(claim, snapshot.pods).some((pod) => pod.hasMounted);
  const isAtStake = before.wasNearlyFull === true || snapshot.memory.isStepHeldUp === true;
  const usageGapSinceMs = before.usageGapSinceMs ?? nowMs;
  const lastedMs = nowMs - usageGapSinceMs;
  const mayBeRestarting = isAtStake && lastedMs < GAP_WHILE_FULL_MS;
  if (isMounted ? usage === undefined && !isAtStake : !mayBeRestarting) return noGap();

  const memory = { usageGapSinceMs, wasNearlyFull: before.wasNearlyFull };
  if (before.wasNearlyFull && lastedMs >= GAP_WHILE_FULL_MS) {
    return { findings: [say.usageGapWhileFull()], memory };
  }
  const hasLasted = usage !== undefined && lastedMs >= settings.overdueAfterMs;
  return { findings: hasLasted ? [say.usageGap(usage)] : [], memory };
}
