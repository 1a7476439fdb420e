import { NO_VOLUME_RECORD } from '../ebs/volume-record.ts';
import { FITS_EVERY_TYPE_BYTES, maxVolumeBytes } from '../ebs/volume-types.ts';
import { isExpanding, type Claim } from '../kubernetes/claim.ts';
import { formatSize, largest } from '../quantity.ts';
import { hasOutdatedStatus } from '../status.ts';
import { growsByUsage, isStepDue } from './autogrow.ts';
import { hasHadItsChance } from './ebs-wait.ts';
import { currentFailure } from './expansion.ts';
import { awaitsNode } from './hand-over.ts';
import { isUsageDecisive } from './own-usage.ts';
import type { ClaimSnapshot, Glance } from './snapshot.ts';

/** The parts of a snapshot that are read only when a decision could turn on them. */
export const UNREAD = {
  refusals: {},
  isSetAway: false,
  volume: undefined,
  events: [],
  usage: undefined,
  volumeRecord: NO_VOLUME_RECORD,
  ec2: undefined,
  pods: [],
  claims: [],
  podEvents: [],
  jobs: [],
  turn: undefined,
  allowances: [],
  claimLimits: [],
  gitOps: undefined,
  siblings: [],
} satisfies Partial<ClaimSnapshot>;

/** What a claim's status is an answer to. */
export function claimAnswers(claim: Claim, wantedBytes?: bigint): string {
  return [claim.requestBytes, wantedBytes ?? []].flat().map(formatSize).join(' then ');
}

/** Whether the claim is anything but settled. A settled one costs no call of its own. */
export function needsLook(glance: Glance): boolean {
  const { claim, intent } = glance;
  return (
    claim.deletedAtMs === undefined &&
    (isExpanding(claim) ||
      mayGrow(glance) ||
      intent.missingMetadata !== undefined ||
      intent.problems.length > 0 ||
      hasOutdatedStatus(claim, claimAnswers(claim)))
  );
}

export function mayGrow(glance: Glance): boolean {
  return glance.intent.wantedBytes !== undefined || isStepDue(glance);
}

/** The driver expands only a volume that no pod uses. */
export function awaitsPods(snapshot: ClaimSnapshot): boolean {
  const failure = currentFailure(snapshot)?.kind;
  return failure === 'attached' || failure === 'heldByResizer';
}

export function needsPods(snapshot: ClaimSnapshot): boolean {
  const { claim, intent, usage, memory } = snapshot;
  return (
    (isExpanding(claim) && (awaitsNode(snapshot) || awaitsPods(snapshot))) ||
    memory.restart !== undefined ||
    memory.fillingSinceMs !== undefined ||
    isUsageDecisive(snapshot) ||
    (growsByUsage(claim, intent) && usage?.kind !== 'known')
  );
}

/** EC2's request rate is shared with the CSI driver, so we ask only where the answer can matter. */
export function needsModification(snapshot: ClaimSnapshot): boolean {
  const { nowMs, claim, intent, memory } = snapshot;
  if (!isExpanding(claim)) {
    return isStepDue(snapshot) && claim.capacityBytes < (intent.autogrow?.ceilingBytes ?? 0n);
  }
  // Grown before we first saw it: only EC2 can tell the ledger when.
  if (awaitsNode(snapshot)) return memory.expansion === undefined;
  if ((memory.expansion?.retryAtMs ?? 0) > nowMs) return false;

  const failure = currentFailure(snapshot)?.kind;
  if (failure === undefined) return hasHadItsChance(memory.expansion, nowMs);
  return failure === 'optimizing' || failure === 'sixHourLimit' || failure === 'rateLimit';
}

/** The type is asked for once, and again only where it refuses a size: it can be changed. */
export function needsVolumeType(snapshot: ClaimSnapshot): boolean {
  const { claim, intent, volumeRecord } = snapshot;
  const askedBytes = largest(
    isExpanding(claim) ? claim.requestBytes : 0n,
    intent.wantedBytes ?? 0n,
  );
  const ceilingBytes = isStepDue(snapshot) ? (intent.autogrow?.ceilingBytes ?? 0n) : 0n;
  const { type } = volumeRecord;
  const knownMaxBytes = type === undefined ? FITS_EVERY_TYPE_BYTES : maxVolumeBytes(type);
  const isAtMaximum = type === undefined || claim.capacityBytes >= knownMaxBytes;
  return largest(askedBytes, isAtMaximum ? ceilingBytes : 0n) > knownMaxBytes;
}

/** EBS has spent a modification since the last look. */
export function hasVolumeJustGrown({ volume, memory }: ClaimSnapshot): boolean {
  const before = memory.expansion?.volumeBytes;
  return before !== undefined && volume !== undefined && volume.capacityBytes > BigInt(before);
}
