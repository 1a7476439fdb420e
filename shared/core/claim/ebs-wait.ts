import { limitLiftsAtMs } from '../ebs/ledger.ts';
import { retryTimeAfter, type RetryTime } from '../ebs/retry-time.ts';
import * as say from '../findings/ebs.ts';
import { optimizingOverdue, throttlingOverdue } from '../findings/expansion.ts';
import { GI } from '../quantity.ts';
import { MINUTE_MS, SECOND_MS } from '../time.ts';
import type { Failure } from './driver-error.ts';
import { entering, type Expansion } from './memory.ts';
import type { ClaimSnapshot, Progress } from './snapshot.ts';
import { retry } from './wake.ts';

// Our clock may be ahead of AWS's, and a wake-up before the time is a wasted one.
const CLOCK_MARGIN_MS = SECOND_MS;
// Without EC2 no progress can be seen, and a healthy `optimizing` can last a day.
const BLIND_PATIENCE = 4;

export function waitForLimit(
  snapshot: ClaimSnapshot,
  expansion: Expansion,
  failure: Failure & { atMs: number },
): Progress {
  const { nowMs, settings, volumeRecord, ec2 } = snapshot;
  const memory = entering('limit', expansion, nowMs);
  const isSixHourWording = failure.kind === 'sixHourLimit';
  const time = retryTimeAfter(
    { ...failure, isSixHourWording, firstSeenMs: memory.stage.sinceMs },
    volumeRecord.ledger,
    { limit: settings.ebsLimit, isLedgerFresh: ec2?.modification !== undefined, nowMs },
  );
  return retryAt(snapshot, memory, time);
}

export function waitForOptimizing(
  snapshot: ClaimSnapshot,
  expansion: Expansion,
  refusedAtMs: number,
): Progress {
  const { nowMs, claim, settings, volumeRecord, ec2 } = snapshot;
  if (hasModificationEnded(snapshot, refusedAtMs)) {
    const memory = entering('optimized', expansion, nowMs);
    const { sinceMs } = memory.stage;
    const liftsAtMs = limitLiftsAtMs(volumeRecord.ledger, settings.ebsLimit, sinceMs);
    return liftsAtMs === undefined
      ? retry(snapshot, memory, { cause: 'ended', atMs: sinceMs, meanwhile: say.optimized(claim) })
      : retryAt(snapshot, memory, { atMs: liftsAtMs, source: 'ledger' });
  }

  const entered = entering('optimizing', expansion, nowMs);
  const progressPercent = ec2?.modification?.progressPercent ?? entered.stage.progressPercent;
  const hasAdvanced = progressPercent !== entered.stage.progressPercent;
  const stage = hasAdvanced ? { ...entered.stage, sinceMs: nowMs, progressPercent } : entered.stage;
  const isBlind = progressPercent === undefined;
  const patienceMs = settings.optimizingOverdueAfterMs * (isBlind ? BLIND_PATIENCE : 1);
  const isOverdue = nowMs >= stage.sinceMs + patienceMs;
  return {
    findings: [isOverdue ? optimizingOverdue(claim, stage.sinceMs) : say.optimizing(claim)],
    memory: { ...entered, stage },
  };
}

export function waitForThrottling(snapshot: ClaimSnapshot, expansion: Expansion): Progress {
  const memory = entering('controller', expansion, snapshot.nowMs);
  return retry(snapshot, memory, {
    cause: 'throttled',
    atMs: memory.stage.sinceMs,
    isShared: true,
    meanwhile: say.throttled(),
    overdue: (sinceMs) => throttlingOverdue(snapshot.claim, sinceMs),
  });
}

/** A resizer that has left no error after this long may be one that never leaves any. */
export function hasHadItsChance(expansion: Expansion | undefined, nowMs: number): boolean {
  return expansion !== undefined && nowMs >= expansion.startedAtMs + MINUTE_MS;
}

/** A wait that EC2 or the ledger shows although the resizer has left no error. */
export function waitWithoutError(
  snapshot: ClaimSnapshot,
  expansion: Expansion,
): Progress | undefined {
  const { nowMs, claim, settings, volumeRecord } = snapshot;
  const { stage, startedAtMs } = expansion;
  const last = volumeRecord.ledger.at(-1);
  // The modification that serves this very request stands in nobody's way.
  const isEarlier =
    last?.targetGiB === undefined
      ? last !== undefined && last.latestStartMs < startedAtMs - 2 * MINUTE_MS
      : BigInt(last.targetGiB) * GI < claim.requestBytes;
  if (!isEarlier || !hasHadItsChance(expansion, nowMs)) return undefined;

  if (last?.state === 'running' || stage.name === 'optimizing' || stage.name === 'optimized') {
    return waitForOptimizing(snapshot, expansion, startedAtMs);
  }
  const liftsAtMs = limitLiftsAtMs(volumeRecord.ledger, settings.ebsLimit, startedAtMs);
  if (liftsAtMs === undefined) return undefined;
  const memory = entering('limit', expansion, nowMs);
  return retryAt(snapshot, memory, { atMs: liftsAtMs, source: 'ledger' });
}

function retryAt(snapshot: ClaimSnapshot, memory: Expansion, time: RetryTime): Progress {
  return retry(
    snapshot,
    { ...memory, retryAtMs: time.atMs },
    {
      cause: `limit ${time.atMs}`,
      atMs: time.atMs + CLOCK_MARGIN_MS,
      meanwhile: say.rateLimit(snapshot.claim, time),
    },
  );
}

function hasModificationEnded({ ec2, volumeRecord }: ClaimSnapshot, refusedAtMs: number): boolean {
  // EC2's answer can lag behind its own event, so the ledger, which has both, is asked.
  if (ec2?.modification) return volumeRecord.ledger.at(-1)?.state !== 'running';
  // A refusal from well after the last end that we heard of is about a later modification.
  return (volumeRecord.endHeardAtMs ?? -Infinity) + MINUTE_MS >= refusedAtMs;
}
