import { growsByUsage } from '../core/claim/autogrow.ts';
import { intentOf } from '../core/claim/intent.ts';
import { growthJustFinished, type ClaimMemory } from '../core/claim/memory.ts';
import { mayGrow, needsPods, UNREAD } from '../core/claim/needs.ts';
import { ownUsage } from '../core/claim/own-usage.ts';
import type { ClaimSnapshot } from '../core/claim/snapshot.ts';
import { claimSchema, isExpanding, type Claim } from '../core/kubernetes/claim.ts';
import { eventSchema, type ClusterEvent } from '../core/kubernetes/event.ts';
import { anyObjectSchema, controllerOf, type Meta } from '../core/kubernetes/meta.ts';
import { hasFinished, jobSchema, podSchema, podsUsing } from '../core/kubernetes/pod.ts';
import { allowancesSchema, claimLimitsSchema } from '../core/kubernetes/quota.ts';
import { statefulSetSchema, type StatefulSet } from '../core/kubernetes/statefulset.ts';
import { storageClassSchema, volumeSchema } from '../core/kubernetes/storage.ts';
import { couldBeMember, membersOf, membershipOf } from '../core/set/membership.ts';
import { SECOND_MS } from '../core/time.ts';
import { judgeUsage } from '../core/usage/judge.ts';
import type { Ports } from '../ports.ts';
import { getOne, listAll, memoized, readGitOps, type Reader } from './reading.ts';

const USAGE_MAX_AGE_MS = 30 * SECOND_MS;
const MOST_PODS_ASKED = 5;
const asSet = memoized(statefulSetSchema);
const asPod = memoized(podSchema);
const asClaim = memoized(claimSchema);
/** A PVC whose spec we cannot read is deleted with its owner all the same. */
const asClaimOrMetadata = memoized(claimSchema.or(anyObjectSchema));

export type ObservePorts = Pick<Ports, 'settings' | 'clock' | 'usage'> & { cluster: Reader };

/** Reads what the cluster and Prometheus can tell of a claim. It writes nothing. */
export async function observeClaim(
  ports: ObservePorts,
  claim: Claim,
  memory: ClaimMemory,
  absentSets: readonly StatefulSet[] = [],
): Promise<ClaimSnapshot> {
  const { cluster, settings, clock } = ports;
  const { namespace, className, volumeName } = claim;
  const isFollowed = isExpanding(claim) || memory.expansion !== undefined;

  const [storageClass, liveSets, events] = await Promise.all([
    className === undefined
      ? undefined
      : getOne(cluster, { kind: 'StorageClass', name: className }, storageClassSchema),
    couldBeMember(claim.name) ? listAll(cluster, 'StatefulSet', asSet, { namespace }) : [],
    isFollowed ? eventsOf(cluster, claim) : [],
  ]);
  const sets = [...liveSets, ...absentSets.filter((a) => !liveSets.some((l) => l.name === a.name))];
  const intent = intentOf(claim, membershipOf(claim, sets), storageClass);
  const wantsUsage = isFollowed || intent.wantedBytes !== undefined || growsByUsage(claim, intent);
  const usage = wantsUsage ? await usageOf(ports, claim, memory) : undefined;
  const glance = { claim, intent, usage, memory };

  const isBusy = claim.isBound && (isFollowed || mayGrow(glance));
  const volume =
    isBusy && volumeName !== undefined
      ? await getOne(cluster, { kind: 'PersistentVolume', name: volumeName }, volumeSchema)
      : undefined;
  const isSetAway = absentSets.some((set) => set === intent.membership?.set);
  const facts = { isSetAway, volume, events };
  const snapshot = { ...UNREAD, ...glance, ...facts, nowMs: clock.nowMs(), settings };

  const [users, bounds] = await Promise.all([
    needsPods(snapshot) ? usersOf(cluster, claim) : {},
    isBusy ? boundsOf(cluster, snapshot, sets) : {},
  ]);
  const whole = { ...snapshot, ...users, ...bounds };
  return { ...whole, usage: ownUsage(whole) };
}

function claimsIn(cluster: Reader, namespace: string): Promise<Claim[]> {
  return listAll(cluster, 'PersistentVolumeClaim', asClaim, { namespace });
}

export function eventsOf(cluster: Reader, { namespace, uid }: Meta): Promise<ClusterEvent[]> {
  const fieldSelector = `involvedObject.uid=${uid}`;
  return listAll(cluster, 'Event', eventSchema, { namespace, fieldSelector });
}

async function usageOf(
  { usage, clock }: ObservePorts,
  claim: Claim,
  memory: ClaimMemory,
): Promise<ClaimSnapshot['usage']> {
  // The sweep reports a Prometheus that cannot be read, once for all claims.
  const report = await usage?.read(USAGE_MAX_AGE_MS).catch(() => undefined);
  if (report === undefined || report.size === 0) return undefined;

  const nowMs = clock.nowMs();
  const growth = growthJustFinished(claim, memory, nowMs) ?? memory.lastGrowth;
  const judged = {
    ...claim,
    lastGrowth: growth && { ...growth, fromBytes: BigInt(growth.fromBytes) },
  };
  return judgeUsage(report.get(`${claim.namespace}/${claim.name}`), judged, nowMs);
}

async function usersOf(
  cluster: Reader,
  claim: Claim,
): Promise<Pick<ClaimSnapshot, 'pods' | 'claims' | 'podEvents' | 'jobs'>> {
  const { namespace } = claim;
  const pods = await listAll(cluster, 'Pod', asPod, { namespace });
  const users = isExpanding(claim) ? podsUsing(claim, pods) : [];
  const live = users.filter((pod) => !hasFinished(pod)).slice(0, MOST_PODS_ASKED);
  const owners = users.filter(hasFinished).map(controllerOf);
  const jobNames = new Set(owners.flatMap((owner) => (owner?.kind === 'Job' ? owner.name : [])));

  const [claims, podEvents, jobs] = await Promise.all([
    users.length > 0
      ? listAll(cluster, 'PersistentVolumeClaim', asClaimOrMetadata, { namespace })
      : [],
    Promise.all(live.map((pod) => eventsOf(cluster, pod))),
    Promise.all(
      [...jobNames].map((name) => getOne(cluster, { kind: 'Job', namespace, name }, jobSchema)),
    ),
  ]);
  return { pods, claims, podEvents: podEvents.flat(), jobs: jobs.flatMap((job) => job ?? []) };
}

/** What bounds a growth, and the claim's siblings, with which it shares quota and incidents. */
async function boundsOf(
  cluster: Reader,
  snapshot: ClaimSnapshot,
  sets: readonly StatefulSet[],
): Promise<Partial<ClaimSnapshot>> {
  const { claim, intent, memory } = snapshot;
  const { namespace } = claim;
  const siblingsOf = async (set: StatefulSet | undefined): Promise<ClaimSnapshot['siblings']> =>
    set ? membersOf(set, sets, await claimsIn(cluster, namespace)) : [];
  if (!mayGrow(snapshot)) {
    const isNews = memory.expansion?.failure === undefined;
    return isNews && isExpanding(claim)
      ? { siblings: await siblingsOf(intent.membership?.set) }
      : {};
  }

  const [allowances, claimLimits, gitOps] = await Promise.all([
    listAll(cluster, 'ResourceQuota', allowancesSchema, { namespace }),
    listAll(cluster, 'LimitRange', claimLimitsSchema, { namespace }),
    readGitOps(cluster, claim, intent.membership !== undefined),
  ]);
  // After the quota: a sibling patched in between is then counted in neither, not in both.
  const siblings = await siblingsOf(intent.membership?.set);
  return { allowances: allowances.flat(), claimLimits: claimLimits.flat(), gitOps, siblings };
}
