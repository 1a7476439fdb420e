import { driverUnauthorized, regionalQuota, requestTooLarge } from '../findings/ebs.ts';
import * as say from '../findings/expansion.ts';
import type { Finding } from '../findings/finding.ts';
import { conditionOf, lastAttemptAtMs } from '../kubernetes/claim.ts';
import { GI } from '../quantity.ts';
import * as ebs from './ebs-wait.ts';
import { failureSchema, type Failure } from './driver-error.ts';
import { latestFailure } from './failure.ts';
import { followFileSystem } from './file-system.ts';
import { volumeMaximumBytes, volumeTypeOf } from './guards.ts';
import { awaitsHandOver, awaitsNode, hasLeftoverStatus, largerSizePending } from './hand-over.ts';
import { waitForPods } from './in-use.ts';
import { entering, type Expansion } from './memory.ts';
import type { ClaimSnapshot, Progress } from './snapshot.ts';
import { retry } from './wake.ts';
import { lastStepOf } from './write-hold.ts';

/** Errors that a smaller size may not get. The others hold for any size. */
const ABOUT_SIZE: readonly Failure['kind'][] = ['tooLarge', 'rejected', 'regionalQuota', 'other'];

/** Errors that a volume which has its size cannot get. */
const ABOUT_MODIFYING: readonly Failure['kind'][] = [
  'sixHourLimit',
  'rateLimit',
  'optimizing',
  'tooLarge',
  'regionalQuota',
];

/** The expansion as remembered, brought up to date with the claim. */
export function currentExpansion(snapshot: ClaimSnapshot): Expansion {
  const { nowMs, claim, volume } = snapshot;
  const known = knownExpansion(snapshot);
  const toBytes = String(claim.requestBytes);
  const failure = currentFailure(snapshot);
  const isAnswered = known ? known.toBytes === toBytes : failure !== undefined;
  const volumeBytes = volume && String(volume.capacityBytes);
  const last = snapshot.memory.expansion;
  const hasGrown = last !== undefined && last.volumeBytes !== volumeBytes;
  return {
    startedAtMs: nowMs,
    stage: { name: 'controller', sinceMs: nowMs },
    ...known,
    fromBytes: String(claim.capacityBytes),
    toBytes,
    requestSeenAtMs: isAnswered ? known?.requestSeenAtMs : nowMs,
    loweredAfterMs: loweredAfterMs(snapshot),
    largerSinceMs: largerSizePending(snapshot) ? (known?.largerSinceMs ?? nowMs) : undefined,
    lastStep: lastStepOf(snapshot, known),
    volumeBytes,
    volumeGrewAtMs: hasGrown ? nowMs : last?.volumeGrewAtMs,
    failure: failure && failureSchema.parse(failure),
  };
}

function knownExpansion({ claim, memory: { expansion } }: ClaimSnapshot): Expansion | undefined {
  return expansion?.fromBytes === String(claim.capacityBytes) ? expansion : undefined;
}

/** Why the volume has not grown. Errors outlive their cause, so sizes are compared first. */
export function currentFailure(snapshot: ClaimSnapshot): (Failure & { atMs: number }) | undefined {
  const { claim } = snapshot;
  if (awaitsNode(snapshot)) return undefined;
  const failure = lastKnownFailure(snapshot);
  if (failure && awaitsHandOver(snapshot)) {
    // The hand-over takes one more driver call, which can fail in its turn.
    const grownByMs = knownExpansion(snapshot)?.lastStep?.seenAtMs ?? Infinity;
    const isSince = failure.atMs > Math.min(grownByMs, lastAttemptAtMs(claim) ?? Infinity);
    return isSince && !ABOUT_MODIFYING.includes(failure.kind) ? failure : undefined;
  }
  if (failure === undefined || !ABOUT_SIZE.includes(failure.kind)) return failure;

  // A recent resizer keeps a final error in a condition, and drops that when the size changes.
  const wasDropped =
    (failure.kind === 'tooLarge' || failure.kind === 'rejected') &&
    claim.allocatedBytes === claim.requestBytes &&
    conditionOf(claim, 'ControllerResizeError') === undefined &&
    (lastAttemptAtMs(claim) ?? 0) > failure.atMs;
  const isOfLargerSize =
    failure.atMs <= (loweredAfterMs(snapshot) ?? -Infinity) ||
    (failure.kind === 'tooLarge' && claim.requestBytes <= BigInt(failure.maxGiB ?? 0) * GI);
  return wasDropped || isOfLargerSize ? undefined : failure;
}

function lastKnownFailure(snapshot: ClaimSnapshot): (Failure & { atMs: number }) | undefined {
  const { nowMs, claim, events, memory } = snapshot;
  const expansion = knownExpansion(snapshot);
  const latest = latestFailure(claim, events, memory.staleUpToMs ?? 0);
  // A stray error in between does not lift a wait on EBS that is known to hold.
  const isWaitKnown = (expansion?.retryAtMs ?? 0) > nowMs || expansion?.stage.name === 'optimizing';
  const isStray = isWaitKnown && (latest?.kind === 'other' || latest?.kind === 'throttled');
  return expansion?.failure && (latest === undefined || isStray)
    ? { ...expansion.failure, atMs: expansion.stage.sinceMs }
    : latest;
}

/** The time of the last error about a larger size, if the request has been lowered since. */
function loweredAfterMs(snapshot: ClaimSnapshot): number | undefined {
  const { claim } = snapshot;
  const known = knownExpansion(snapshot);
  if (known === undefined || BigInt(known.toBytes) <= claim.requestBytes) {
    return known?.loweredAfterMs;
  }
  // An error in the condition is about the size that the resizer has allocated.
  const isRefusedAgain =
    claim.allocatedBytes === claim.requestBytes && conditionOf(claim, 'ControllerResizeError');
  const failure = isRefusedAgain ? undefined : lastKnownFailure(snapshot);
  return failure && ABOUT_SIZE.includes(failure.kind) ? failure.atMs : undefined;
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
  // A resizer that allocates nothing does not read that status either, as its errors show.
  const isIgnored = claim.allocatedBytes !== undefined || failure === undefined;
  if (hasLeftoverStatus(snapshot) && isIgnored) return refuse(say.leftoverStatus(claim));
  if (awaitsHandOver(snapshot) && (failure?.kind ?? 'other') === 'other')
    return retryHandOver(snapshot, expansion);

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
        ebs.waitWithoutError(snapshot, expansion) ??
        retryLowered(snapshot, expansion) ??
        waitForResizer(snapshot, expansion)
      );
  }
}

/** A write during the driver call, by anyone, leaves the PV grown and the resizer in back-off. */
function retryHandOver(snapshot: ClaimSnapshot, expansion: Expansion): Progress {
  const { nowMs, claim } = snapshot;
  return retry(snapshot, entering('controller', expansion, nowMs), {
    cause: `grown ${expansion.volumeBytes ?? ''}`,
    atMs: expansion.lastStep?.seenAtMs ?? nowMs,
    meanwhile: say.handingOver(claim),
  });
}

/** Resizers before v1.13 do not notice a lowered request until their back-off ends. */
function retryLowered(snapshot: ClaimSnapshot, expansion: Expansion): Progress | undefined {
  const { nowMs, claim } = snapshot;
  const { loweredAfterMs = -Infinity, requestSeenAtMs = nowMs } = expansion;
  if ((lastAttemptAtMs(claim) ?? 0) > loweredAfterMs) return undefined;
  return retry(snapshot, entering('controller', expansion, nowMs), {
    cause: `lowered ${expansion.toBytes}`,
    atMs: requestSeenAtMs,
    meanwhile: say.expanding(claim),
  });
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
