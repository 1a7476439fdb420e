import { driverUnauthorized, regionalQuota, requestTooLarge } from '../findings/ebs.ts';
import * as say from '../findings/expansion.ts';
import type { Finding } from '../findings/finding.ts';
import { GI } from '../quantity.ts';
import * as ebs from './ebs-wait.ts';
import { failureSchema, type Failure } from './driver-error.ts';
import { latestFailure } from './failure.ts';
import { awaitsNode, followFileSystem } from './file-system.ts';
import { volumeMaximumBytes, volumeTypeOf } from './guards.ts';
import { waitForPods } from './in-use.ts';
import { entering, type Expansion } from './memory.ts';
import type { ClaimSnapshot, Progress } from './snapshot.ts';

/** The expansion as remembered, brought up to date with the claim. */
export function currentExpansion(snapshot: ClaimSnapshot): Expansion {
  const { nowMs, claim, volume, memory } = snapshot;
  const fromBytes = String(claim.capacityBytes);
  const known = memory.expansion?.fromBytes === fromBytes ? memory.expansion : undefined;
  const failure = currentFailure(snapshot);
  return {
    startedAtMs: nowMs,
    stage: { name: 'controller', sinceMs: nowMs },
    ...known,
    fromBytes,
    toBytes: String(claim.requestBytes),
    volumeBytes: volume && String(volume.capacityBytes),
    failure: failure && failureSchema.parse(failure),
  };
}

/** Why the volume has not grown. Errors outlive their cause, so sizes are compared first. */
export function currentFailure(snapshot: ClaimSnapshot): (Failure & { atMs: number }) | undefined {
  const { claim, volume, events, memory } = snapshot;
  if (awaitsNode(snapshot) || (volume?.capacityBytes ?? 0n) >= claim.requestBytes) return undefined;

  const { expansion } = memory;
  const isSameExpansion = expansion?.fromBytes === String(claim.capacityBytes);
  const remembered = isSameExpansion ? expansion.failure : undefined;
  const latest = latestFailure(claim, events, memory.staleUpToMs ?? 0);
  // A stray error in between does not lift a wait on EBS that is known to hold.
  const isWaitKnown =
    (expansion?.retryAtMs ?? 0) > snapshot.nowMs || expansion?.stage.name === 'optimizing';
  const isStray = isWaitKnown && (latest?.kind === 'other' || latest?.kind === 'throttled');
  const failure =
    remembered && (latest === undefined || isStray)
      ? { ...remembered, atMs: expansion?.stage.sinceMs ?? 0 }
      : latest;
  const wasLoweredToFit =
    failure?.kind === 'tooLarge' && claim.requestBytes <= BigInt(failure.maxGiB ?? 0) * GI;
  return wasLoweredToFit ? undefined : failure;
}

/** Follows a claim whose request is above its capacity, whoever raised it. */
export function followExpansion(snapshot: ClaimSnapshot, expansion: Expansion): Progress {
  const { nowMs, claim } = snapshot;
  const refuse = (finding: Finding): Progress => ({
    findings: [finding],
    memory: entering('refused', expansion, nowMs),
  });

  const failure = currentFailure(snapshot);
  const statedMaxBytes = failure?.maxGiB === undefined ? undefined : BigInt(failure.maxGiB) * GI;
  const maxBytes = statedMaxBytes ?? volumeMaximumBytes(snapshot) ?? claim.requestBytes;
  const hasVolumeGrown = (snapshot.volume?.capacityBytes ?? 0n) >= claim.requestBytes;
  if (claim.requestBytes > maxBytes && !hasVolumeGrown) {
    return refuse(requestTooLarge(claim, volumeTypeOf(snapshot), maxBytes));
  }
  if (awaitsNode(snapshot)) return followFileSystem(snapshot, expansion);

  switch (failure?.kind) {
    case 'sixHourLimit':
    case 'rateLimit':
      return ebs.waitForLimit(snapshot, expansion, failure);
    case 'optimizing':
      return ebs.waitForOptimizing(snapshot, expansion, failure.atMs);
    case 'throttled':
      return ebs.waitForThrottling(snapshot, expansion);
    case 'heldByResizer':
    case 'attached':
      return waitForPods(snapshot, expansion, failure);
    case 'regionalQuota':
      return refuse(regionalQuota(failure.cause));
    case 'driverUnauthorized':
      return refuse(driverUnauthorized());
    case 'tooLarge':
    case 'rejected':
      return refuse(say.driverRefused(claim, failure.cause));
    case 'other':
      return waitForResizer(snapshot, expansion);
    case undefined:
      return (
        (hasVolumeGrown ? undefined : ebs.waitWithoutError(snapshot, expansion)) ??
        waitForResizer(snapshot, expansion)
      );
  }
}

function waitForResizer({ nowMs, claim, settings }: ClaimSnapshot, expansion: Expansion): Progress {
  const memory = entering('controller', expansion, nowMs);
  const { sinceMs } = memory.stage;
  const finding =
    nowMs >= sinceMs + settings.overdueAfterMs
      ? say.overdue(claim, sinceMs, memory.failure?.cause)
      : say.expanding(claim);
  return { findings: [finding], memory };
}
