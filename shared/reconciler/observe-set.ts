import { claimSchema } from '../core/kubernetes/claim.ts';
import { anyObjectSchema } from '../core/kubernetes/meta.ts';
import { podSchema } from '../core/kubernetes/pod.ts';
import { statefulSetSchema, type StatefulSet } from '../core/kubernetes/statefulset.ts';
import { storageClassSchema } from '../core/kubernetes/storage.ts';
import { ok, type Parsed } from '../core/parsed.ts';
import { owedSet } from '../core/set/absence.ts';
import { policyOfSet } from '../core/set/decide.ts';
import { membersOf } from '../core/set/membership.ts';
import type { SetMemory, SetSnapshot } from '../core/set/snapshot.ts';
import { wantsSync } from '../core/set/template-sync.ts';
import { coversNamespace } from '../core/settings.ts';
import type { ObservePorts } from './observe-claim.ts';
import { getOne, listAll, readGitOps } from './reading.ts';
import { tried } from './tried.ts';

/** Reads a StatefulSet and all that hangs on it. It writes nothing. */
export async function observeSet(
  ports: ObservePorts,
  { namespace, name }: { namespace: string; name: string },
  memory: SetMemory,
): Promise<SetSnapshot> {
  const { cluster, settings, clock } = ports;
  const ref = { kind: 'StatefulSet', namespace, name } as const;
  const inNamespace = { namespace };
  // A re-creation is finished even in a namespace that has been excluded meanwhile.
  const isCovered = coversNamespace(settings, namespace) || memory.isRecreating === true;
  const reading = isCovered ? getOne(cluster, ref, statefulSetSchema) : undefined;
  const live = reading && owedSet(memory) ? await tried(reading) : ok(await reading);
  if (!live.ok || isPastDelete(memory, live.value)) {
    return observeAfterDelete(ports, ref, memory, live);
  }
  const set = live.value;

  const [classes, sets, claims] = set
    ? await Promise.all([
        listAll(cluster, 'StorageClass', storageClassSchema),
        listAll(cluster, 'StatefulSet', statefulSetSchema, inNamespace),
        listAll(cluster, 'PersistentVolumeClaim', claimSchema, inNamespace),
      ])
    : [[], [], []];
  const policy = policyOfSet(set, classes);

  const isSyncing = memory.isRecreating === true || (set && wantsSync({ set, policy }));
  const [pods, revisions, gitOps] = isSyncing
    ? await Promise.all([
        listAll(cluster, 'Pod', podSchema, inNamespace),
        listAll(cluster, 'ControllerRevision', anyObjectSchema, inNamespace),
        set && readGitOps(cluster, set, false),
      ])
    : [[], [], undefined];

  const members = set ? membersOf(set, sets, claims) : [];
  const facts = { namespace, name, set, policy, members, classes, pods, revisions, gitOps };
  return { nowMs: clock.nowMs(), settings, memory, refusals: {}, ...facts };
}

/** Whether a re-creation is under way, and the saved StatefulSet is going or gone. */
export function isPastDelete(memory: SetMemory, set: StatefulSet | undefined): boolean {
  const { isRecreating, saved } = memory;
  if (isRecreating !== true || saved === undefined) return false;
  return set?.uid !== saved.uid || set.deletedAtMs !== undefined;
}

/** Reads the least that restoring can use. No failed read stops it. */
async function observeAfterDelete(
  { cluster, settings, clock }: ObservePorts,
  { namespace, name }: { namespace: string; name: string },
  memory: SetMemory,
  live: Parsed<StatefulSet | undefined>,
): Promise<SetSnapshot> {
  const set = live.ok ? live.value : undefined;
  const [pods, revisions] = await Promise.all([
    set?.uid === memory.saved?.uid
      ? ok([])
      : tried(listAll(cluster, 'Pod', podSchema, { namespace })),
    set ? ok([]) : tried(listAll(cluster, 'ControllerRevision', anyObjectSchema, { namespace })),
  ]);
  const problemOf = (read: Parsed<unknown>): string | undefined =>
    read.ok ? undefined : read.problem;
  return {
    ...{ nowMs: clock.nowMs(), settings, memory, refusals: {}, namespace, name, set },
    ...{ policy: policyOfSet(set, []), members: [], classes: [], gitOps: undefined },
    pods: pods.ok ? pods.value : [],
    revisions: revisions.ok ? revisions.value : [],
    unread: { set: problemOf(live), pods: problemOf(pods), revisions: problemOf(revisions) },
  };
}
