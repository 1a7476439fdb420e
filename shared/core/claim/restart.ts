import type { Finding } from '../findings/finding.ts';
import * as say from '../findings/pods.ts';
import { refused } from '../findings/request.ts';
import { controllerOf } from '../kubernetes/meta.ts';
import { hasFinished, podsUsing, takesClaimWithIt, type Pod } from '../kubernetes/pod.ts';
import { runsOrdinal } from '../kubernetes/statefulset.ts';
import { permission } from '../policy.ts';
import { DAY_MS } from '../time.ts';
import type { Expansion, Restart } from './memory.ts';
import type { ClaimAction, ClaimSnapshot, Progress } from './snapshot.ts';

// Not a Job: there an eviction counts as a failure, and may be the last one allowed.
const REPLACING_KINDS = ['StatefulSet', 'ReplicaSet', 'DaemonSet'];

/** The file system has not grown under these running pods, and the node reports no error. */
export function restartForFileSystem(
  snapshot: ClaimSnapshot,
  memory: Expansion,
  running: readonly Pod[],
): Progress {
  const { claim, intent, settings, refusals } = snapshot;
  const leftToAPerson = (why: say.Hindrance): Progress => ({
    findings: [say.needsRestart(claim, running, why)],
    memory,
  });

  const [pod, ...others] = running;
  const owner = pod && controllerOf(pod);
  const verdict = permission('restart-pods', intent.permits, settings);
  // The dangers come first: each changes what a person is advised to do.
  if (running.some((each) => takesClaimWithIt(each, snapshot.claims)))
    return leftToAPerson('takesClaim');
  if (owner === undefined || !running.every(isReplaced)) return leftToAPerson('noController');
  if (pod === undefined || others.length > 0) return leftToAPerson('severalPods');
  const { volumeBytes = memory.toBytes, restartedForBytes = '0' } = memory;
  if (BigInt(restartedForBytes) >= BigInt(volumeBytes)) return leftToAPerson('restartedOnce');
  if (verdict !== 'granted') return leftToAPerson(verdict);
  if (refusals.evict?.kind === 'observing') return leftToAPerson('observing');

  const planned = snapshot.memory.restart;
  if (planned?.podUid === pod.uid) return evictInTurn(snapshot, memory, planned, pod);
  // Noted first, so that after a crash the missing pod is known to be our doing.
  const workload = `${owner.kind}/${owner.name}`;
  const restart = { podName: pod.name, podUid: pod.uid, volumeBytes, workload };
  return { action: { kind: 'remember' }, findings: [say.restarting(restart)], memory, restart };
}

function isReplaced(pod: Pod): boolean {
  const owner = controllerOf(pod);
  return owner?.apiVersion === 'apps/v1' && REPLACING_KINDS.includes(owner.kind);
}

function evictInTurn(
  snapshot: ClaimSnapshot,
  memory: Expansion,
  planned: Restart,
  pod: Pod,
): Progress {
  const { nowMs, claim, settings, refusals, turn } = snapshot;
  const isQueued = turn !== undefined && !turn.isOurs;
  const ahead = isQueued ? turn.podName : unreadyPeer(snapshot, pod);
  if (ahead !== undefined) {
    const sinceMs = planned.behind?.podName === ahead ? planned.behind.sinceMs : nowMs;
    // The unready peer may be the very pod that needs the next restart.
    const passes = turn?.isOurs ? (planned.passes ?? 0) + 1 : planned.passes;
    const restart = { ...planned, behind: { podName: ahead, sinceMs }, passes };
    // The claim whose turn it is pages for itself.
    const isLate = !isQueued && nowMs >= sinceMs + settings.overdueAfterMs;
    const finding = isLate ? say.peerUnready(claim, pod, ahead) : say.restarting(restart);
    return { findings: [finding], memory, restart };
  }

  const restart = { ...planned, behind: undefined };
  if (refusals.evict?.isTransient) return { findings: [say.restarting(restart)], memory, restart };
  if (refusals.evict) {
    const finding =
      refusals.evict.kind === 'missingRight'
        ? refused('evict a pod', refusals.evict, claim.namespace, 'restart-pods')
        : say.evictionRefused(claim, pod, refusals.evict.message);
    return { findings: [finding], memory, restart };
  }
  const action: ClaimAction = turn ? { kind: 'evict', pod } : { kind: 'takeTurn', restart };
  return { action, findings: [say.restarting(restart)], memory, restart };
}

/** Beside an unready peer a StatefulSet may not replace the pod, and the workload may lose quorum. */
function unreadyPeer({ pods, intent }: ClaimSnapshot, pod: Pod): string | undefined {
  const peers = pods.filter(
    (peer) => controllerOf(peer)?.uid === controllerOf(pod)?.uid && !hasFinished(peer),
  );
  const set = intent.membership?.set;
  const expected =
    set && set.uid === controllerOf(pod)?.uid
      ? Array.from({ length: set.replicas }, (_, n) => `${set.name}-${set.firstOrdinal + n}`)
      : [];
  const ready = peers.filter((peer) => peer.isReady && peer.deletedAtMs === undefined);
  return [...expected, ...peers.map(({ name }) => name)].find(
    (name) => name !== pod.name && !ready.some((peer) => peer.name === name),
  );
}

/**
 * Follows a restart once its pod has begun to go. `undefined` while it has not; `restart` is
 * absent once there is nothing left to wait for.
 */
export function followRestart(
  snapshot: ClaimSnapshot,
): { restart?: Restart; findings: Finding[] } | undefined {
  const { nowMs, claim, intent, settings } = snapshot;
  const planned = snapshot.memory.restart;
  const users = podsUsing(claim, snapshot.pods).filter((pod) => pod.deletedAtMs === undefined);
  if (planned === undefined) return undefined;
  const successors = users.filter(({ uid }) => uid !== planned.podUid);
  // A pod that has been seen to go does not come back, whatever an old list shows.
  if (planned.evictedAtMs === undefined && successors.length < users.length) return undefined;

  const evictedAtMs = planned.evictedAtMs ?? nowMs;
  const restart = { ...planned, behind: undefined, evictedAtMs };
  // A claim that is named after the pod came from a set's template, so that set has been deleted.
  const mayBeReplaced = !claim.name.endsWith(`-${planned.podName}`) && nowMs < evictedAtMs + DAY_MS;
  const isWanted = intent.membership
    ? runsOrdinal(intent.membership.set, intent.membership.ordinal)
    : successors.length > 0 || mayBeReplaced;
  if (!isWanted || successors.some((pod) => pod.isReady)) return { findings: [] };

  const isLate = nowMs >= evictedAtMs + settings.restartAfterMs;
  return {
    restart,
    findings: [isLate ? say.replacementUnready(claim, restart) : say.restarting(restart)],
  };
}
