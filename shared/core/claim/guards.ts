import type { Permit } from '../annotations.ts';
import { maxVolumeBytes } from '../ebs/volume-types.ts';
import type { Finding } from '../findings/finding.ts';
import * as say from '../findings/request.ts';
import { committedBytes, isExpanding } from '../kubernetes/claim.ts';
import type { Meta } from '../kubernetes/meta.ts';
import { counts, type Allowance } from '../kubernetes/quota.ts';
import { permission } from '../policy.ts';
import { GI, largest, roundUpToGi } from '../quantity.ts';
import { requestOf } from '../set/request.ts';
import type { Settings } from '../settings.ts';
import { isOutstanding, wasApplied } from './intent.ts';
import type { ClaimSnapshot } from './snapshot.ts';

/** Why the claim must not be asked for this size, if so. The first guard to object speaks. */
export function objection(
  snapshot: ClaimSnapshot,
  toBytes: bigint,
  askedBy: 'size' | 'usage',
): Finding | undefined {
  const { claim, intent, settings, gitOps, claimLimits } = snapshot;
  const { storageClass, membership, permits } = intent;
  if (gitOps && gitOps.force !== 'off') return say.gitOpsWouldDelete('claim', gitOps);
  if (!storageClass?.allowsExpansion) return say.notExpandable(claim, storageClass !== undefined);

  const limit = claimLimits.find(({ maxBytes }) => toBytes > maxBytes);
  return (
    sizeObjection({
      // Below a ceiling, the user has allowed every step already.
      fromBytes: askedBy === 'usage' ? toBytes : claim.capacityBytes,
      toBytes,
      ebs:
        snapshot.volume?.ebsVolumeId === undefined ? undefined : { type: volumeTypeOf(snapshot) },
      asker:
        membership && isAskedBySet(snapshot, toBytes)
          ? { resource: 'sts', object: membership.set }
          : { resource: 'pvc', object: claim },
      permits,
      settings,
    }) ??
    (limit && say.overLimitRange(claim, limit, toBytes)) ??
    overQuota(snapshot, toBytes)
  );
}

interface SizeRequest {
  fromBytes: bigint;
  toBytes: bigint;
  /** Absent for other storage, whose maximum only its driver knows. */
  ebs: { type: string | undefined } | undefined;
  asker: { resource: 'pvc' | 'sts'; object: Meta };
  permits: readonly Permit[];
  settings: Settings;
}

/** The guards on a size alone, which a claim and a template pass alike. */
export function sizeObjection(request: SizeRequest): Finding | undefined {
  const { fromBytes, toBytes, ebs, settings } = request;
  if (ebs && toBytes > maxVolumeBytes(ebs.type)) {
    return say.overVolumeMaximum(toBytes, ebs.type, maxVolumeBytes(ebs.type));
  }
  if (settings.maxSizeBytes !== undefined && toBytes > settings.maxSizeBytes) {
    return say.overSettingsMaximum(toBytes, settings.maxSizeBytes);
  }

  // A step so large that it is likely a typing mistake needs an `allow` for that very size.
  if (toBytes <= 4n * fromBytes || toBytes - fromBytes <= 500n * GI) return undefined;
  const forThisSize = request.permits.filter(
    (permit) => permit.act === 'large-step' && roundUpToGi(permit.targetBytes) === toBytes,
  );
  const verdict = permission('large-step', forThisSize, settings);
  return verdict === 'granted' ? undefined : say.largeStep(request.asker, request, verdict);
}

/** EC2's word for it, else the class's, unless the claim shows that the type may have changed. */
export function volumeTypeOf({ volumeRecord, claim, intent }: ClaimSnapshot): string | undefined {
  const ofClass = intent.storageClass?.ebs?.type;
  const mayDiffer =
    claim.attributesClassName !== undefined ||
    'ebs.csi.aws.com/volumeType' in claim.annotations ||
    claim.capacityBytes > maxVolumeBytes(ofClass);
  return volumeRecord.type ?? (mayDiffer ? undefined : ofClass);
}

/** `undefined` for a volume that is not EBS: only its driver knows. */
export function volumeMaximumBytes(snapshot: ClaimSnapshot): bigint | undefined {
  const isEbs = snapshot.volume?.ebsVolumeId !== undefined;
  return isEbs ? maxVolumeBytes(volumeTypeOf(snapshot)) : undefined;
}

function overQuota(snapshot: ClaimSnapshot, toBytes: bigint): Finding | undefined {
  const { claim, allowances } = snapshot;
  const ofSet = isAskedBySet(snapshot, toBytes) ? growthsOfSet(snapshot) : [];
  const growths =
    ofSet.length > 0
      ? ofSet
      : [{ className: claim.className, bytes: largest(0n, toBytes - committedBytes(claim)) }];
  const needed = (allowance: Allowance): bigint =>
    growths.reduce((sum, g) => (counts(allowance, g.className) ? sum + g.bytes : sum), 0n);

  const short = allowances.find((allowance) => needed(allowance) > allowance.freeBytes);
  return short && say.overQuota(claim, short, needed(short));
}

function isAskedBySet({ intent: { membership } }: ClaimSnapshot, toBytes: bigint): boolean {
  const request = membership && requestOf(membership.set).templates.get(membership.template.name);
  return roundUpToGi(request?.sizeBytes ?? 0n) === toBytes;
}

/**
 * What the whole set is about to take, so that quota never leaves it half grown. Empty while
 * its claims are being patched: the quota's figures and ours then overlap.
 */
function growthsOfSet({
  siblings,
}: ClaimSnapshot): { className: string | undefined; bytes: bigint }[] {
  const members = siblings.map(({ set, template, claim }) => ({
    template,
    claim,
    sizeBytes: requestOf(set).templates.get(template.name)?.sizeBytes ?? 0n,
  }));
  const toGrow = members.filter((m) => m.claim.isBound && isOutstanding(m.sizeBytes, m.claim));
  const templates = new Set(toGrow.map(({ template }) => template));
  const growing = members.filter((m) => isExpanding(m.claim) && wasApplied(m.sizeBytes, m.claim));
  if (growing.some(({ template }) => templates.has(template))) return [];
  return toGrow.map(({ claim, sizeBytes }) => ({
    className: claim.className,
    bytes: largest(0n, roundUpToGi(sizeBytes) - committedBytes(claim)),
  }));
}
