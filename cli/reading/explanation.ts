import { currentFailure } from '../../shared/core/claim/expansion.ts';
import { latestFailure, nodeError } from '../../shared/core/claim/failure.ts';
import { volumeTypeOf } from '../../shared/core/claim/guards.ts';
import type { ClaimMemory } from '../../shared/core/claim/memory.ts';
import type { ClaimSnapshot, Glance } from '../../shared/core/claim/snapshot.ts';
import { countedStartsMs } from '../../shared/core/ebs/ledger.ts';
import { hintKey } from '../../shared/core/hint.ts';
import { isExpanding, type Claim } from '../../shared/core/kubernetes/claim.ts';
import { podSchema, podsUsing } from '../../shared/core/kubernetes/pod.ts';
import { volumeSchema } from '../../shared/core/kubernetes/storage.ts';
import { formatSize, largest } from '../../shared/core/quantity.ts';
import { isoTime } from '../../shared/core/time.ts';
import { getOne, listAll } from '../../shared/reconciler/reading.ts';
import { read } from '../../shared/reconciler/store.ts';
import { claimRecordSchema } from '../../shared/reconciler/turns.ts';
import type { Records } from '../records.ts';
import type { Presence } from './deployment.ts';
import { readEbs } from './ebs-view.ts';
import type { Inventory } from './inventory.ts';
import { useOf, type Use } from './usage.ts';
import { decidedVerdict, deployedVerdict, snapshotOf, type Verdict } from './verdict.ts';

/** All that `explain` shows, as `-o json` prints it. What is not known is absent. */
export interface Explanation extends Verdict {
  namespace: string;
  name: string;
  statefulSet: string | undefined;
  sizes: Record<'asked' | 'request' | 'allocated' | 'ebs' | 'pv' | 'capacity', string | undefined>;
  volume: Record<'id' | 'type' | 'driver' | 'class', string | undefined>;
  modification: { state: string; startedAt: string; progressPercent?: number } | undefined;
  /** A minimum: others may not have been seen. */
  modificationsInLastDay: number | undefined;
  pods: { name: string; phase: string }[];
  use: Use | undefined;
  /** The resizer's or the node's own words. */
  error: string | undefined;
  /** A sentence for each thing that could not be shown. */
  leftOut: string[];
}

export interface Sources {
  inventory: Inventory;
  presence: Presence;
  records: Records | undefined;
  asksEc2: boolean;
}

export async function explain(glance: Glance, sources: Sources): Promise<Explanation> {
  const { inventory, presence, records, asksEc2 } = sources;
  const { claim, intent } = glance;
  const { namespace, name, volumeName } = claim;
  const [observed, pods, volume] = await Promise.all([
    memoryOf(claim, records).then((memory) => snapshotOf(inventory, glance, memory)),
    listAll(inventory, 'Pod', podSchema, { namespace }),
    volumeName === undefined
      ? undefined
      : getOne(inventory, { kind: 'PersistentVolume', name: volumeName }, volumeSchema),
  ]);
  const ebs = await readEbs(volume?.ebsVolumeId, records, asksEc2);
  const { volumeRecord, ec2 } = ebs;
  const snapshot = { ...observed, volume, volumeRecord, ec2 };
  // The rules read no metrics for a PVC that they leave alone.
  const usage = snapshot.usage ?? glance.usage;
  const modification = ec2?.modification;

  return {
    namespace,
    name,
    statefulSet: intent.membership?.set.name,
    ...((presence === 'acting' ? deployedVerdict(glance) : undefined) ??
      decidedVerdict(snapshot, inventory, presence)),
    sizes: {
      asked: intent.sizes.length > 0 ? formatSize(largest(0n, ...intent.sizes)) : undefined,
      request: formatSize(claim.requestBytes),
      allocated: claim.allocatedBytes === undefined ? undefined : formatSize(claim.allocatedBytes),
      ebs: ebs.volume && `${ebs.volume.sizeGiB}Gi`,
      pv: volume && formatSize(volume.capacityBytes),
      capacity: claim.isBound ? formatSize(claim.capacityBytes) : undefined,
    },
    volume: {
      id: volume?.ebsVolumeId ?? volumeName,
      type: volume?.ebsVolumeId === undefined ? undefined : volumeTypeOf(snapshot),
      driver: volume?.driver,
      class: claim.className,
    },
    modification: modification && {
      state: modification.state,
      startedAt: isoTime(modification.startMs),
      progressPercent: modification.progressPercent,
    },
    modificationsInLastDay:
      records && volumeRecord.ledger.length > 0
        ? countedStartsMs(volumeRecord.ledger, 'rolling', snapshot.nowMs).length
        : undefined,
    pods: podsUsing(claim, pods).map((pod) => ({ name: pod.name, phase: pod.phase })),
    use: useOf({ ...glance, usage }, snapshot.nowMs),
    error: isExpanding(claim) ? errorOf(snapshot) : undefined,
    leftOut: [
      ebs.failures,
      usage?.kind === 'unknown' ? `Use is left out, since ${usage.why}.` : [],
      inventory.blindSpots() ?? [],
    ].flat(),
  };
}

/** The deployment's deadlines and attempts. A table that cannot be read is reported with the ledger. */
async function memoryOf(claim: Claim, records: Records | undefined): Promise<ClaimMemory> {
  const key = hintKey({ kind: 'claim', namespace: claim.namespace, name: claim.name });
  const stored = records && (await read(records, key, claimRecordSchema).catch(() => undefined));
  return stored?.value?.identity === claim.uid ? stored.value.memory : {};
}

/** An error outlives its cause, so it is shown only while the decision would still heed it. */
function errorOf(snapshot: ClaimSnapshot): string | undefined {
  const { claim, events, podEvents } = snapshot;
  return currentFailure(snapshot)
    ? latestFailure(claim, events, 0)?.raw
    : nodeError(claim, events, podEvents, 0);
}
