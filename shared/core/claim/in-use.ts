import type { Finding } from '../findings/finding.ts';
import * as say from '../findings/pods.ts';
import { refused } from '../findings/request.ts';
import { controllerOf } from '../kubernetes/meta.ts';
import { hasFinished, podsUsing, takesClaimWithIt, type Pod } from '../kubernetes/pod.ts';
import { permission } from '../policy.ts';
import { digest } from '../text.ts';
import { MINUTE_MS, SECOND_MS } from '../time.ts';
import type { Failure } from './driver-error.ts';
import { entering, type Expansion } from './memory.ts';
import { withPodCaution } from './pod-caution.ts';
import type { Outcome } from './request.ts';
import type { ClaimSnapshot, Progress } from './snapshot.ts';
import { FIRST_BACK_OFF_MS, retry } from './wake.ts';

const RESIZER_RESYNC_MS = 10 * MINUTE_MS;
/** The first retry often comes before the volume has detached, and no event tells when it has. */
const DETACH_MS = 5 * SECOND_MS;

/** The driver expands only offline. The resizer never notices that a pod has ended, so we do. */
export function waitForPods(
  snapshot: ClaimSnapshot,
  expansion: Expansion,
  failure: Failure & { atMs: number },
): Progress {
  const { nowMs, claim, settings } = snapshot;
  const users = podsUsing(claim, snapshot.pods);
  const [finished, live] = [users.filter(hasFinished), users.filter((pod) => !hasFinished(pod))];
  const staged = entering(live.length > 0 ? 'inUse' : 'released', expansion, nowMs);

  // Both outlast the stage: a CronJob's pods come and go while nothing really changes.
  const heldSinceMs = expansion.heldSinceMs ?? nowMs;
  const countsFinishedPods =
    expansion.countsFinishedPods === true ||
    (live.length === 0 && finished.length > 0 && wasWokenInVain(snapshot, staged, failure));
  const memory = { ...staged, heldSinceMs, countsFinishedPods };
  const unlessOverdue = (finding: Finding): Finding =>
    nowMs >= heldSinceMs + settings.inUseOverdueAfterMs
      ? withPodCaution(
          say.inUseOverdue(claim, heldSinceMs, live.length > 0 ? live : finished),
          snapshot,
          users,
        )
      : finding;

  const counted = countsFinishedPods ? finished : [];
  const needed = counted.filter((pod) => isNeededByOwner(pod, snapshot));
  const cleared = needed.length === 0 ? clearFinishedPods(snapshot, counted) : undefined;
  if (cleared) return { ...cleared, memory };

  if (live.length > 0) {
    // `Killing` comes before a pod is gone, and no event comes after.
    const goneByMs = Math.max(...live.map((pod) => (pod.deletedAtMs ?? Infinity) + 2 * SECOND_MS));
    const lookAgainAtMs = goneByMs > nowMs && Number.isFinite(goneByMs) ? goneByMs : undefined;
    return {
      findings: [unlessOverdue(withPodCaution(say.inUse(claim, live), snapshot, live))],
      memory,
      lookAgainAtMs,
    };
  }
  if (needed.length > 0) {
    return { findings: [unlessOverdue(say.heldUntilOwnerEnds(claim, needed))], memory };
  }
  return retry(snapshot, memory, {
    cause: `released ${digest(...finished.map(({ uid }) => uid))}`,
    atMs: memory.stage.sinceMs,
    meanwhile: unlessOverdue(say.released(claim)),
    firstBackOffMs: DETACH_MS,
  });
}

/** Resizers before v1.4 count a pod until it is deleted. Only a wake-up in vain shows it. */
function wasWokenInVain(
  { nowMs, claim, events, refusals }: ClaimSnapshot,
  { wakes, stage }: Expansion,
  failure: Failure & { atMs: number },
): boolean {
  const isRecentResizer = claim.resizeStatus !== undefined;
  const hasCalledDriver = events.some((e) => e.reason === 'Resizing' && e.atMs > failure.atMs);
  const cannotWake = refusals.wake !== undefined && refusals.wake.isTransient !== true;
  const triedByMs = cannotWake ? stage.sinceMs + RESIZER_RESYNC_MS : (wakes?.firstAtMs ?? Infinity);
  // An Event's time is cut to the second.
  const hasAnswered = failure.atMs > triedByMs - SECOND_MS;
  // With no answer, the Event of a driver call may have been dropped, so a second retry comes first.
  const hasTriedTwice =
    cannotWake || (wakes !== undefined && wakes.count > 1 && nowMs >= wakes.lastAtMs + DETACH_MS);
  const hasTried = hasAnswered
    ? nowMs >= triedByMs + DETACH_MS
    : hasTriedTwice && nowMs >= triedByMs + FIRST_BACK_OFF_MS;
  return failure.kind === 'heldByResizer' && !isRecentResizer && !hasCalledDriver && hasTried;
}

/** `undefined` when there is none left to delete. */
function clearFinishedPods(snapshot: ClaimSnapshot, finished: readonly Pod[]): Outcome | undefined {
  const { claim, claims, intent, settings, refusals } = snapshot;
  const pods = finished.filter(({ deletedAtMs }) => deletedAtMs === undefined);
  if (pods.length === 0) return undefined;
  const leftToAPerson = (why: say.Hindrance): Outcome => ({
    findings: [say.finishedPods(claim, pods, why)],
  });

  if (pods.some((pod) => takesClaimWithIt(pod, claims))) return leftToAPerson('takesClaim');
  const verdict = permission('delete-finished-pods', intent.permits, settings);
  if (verdict !== 'granted') return leftToAPerson(verdict);
  if (refusals.deletePods?.kind === 'observing') return leftToAPerson('observing');
  if (refusals.deletePods) {
    const act = 'delete-finished-pods';
    return {
      findings: [refused('delete a finished pod', refusals.deletePods, claim.namespace, act)],
    };
  }
  return { action: { kind: 'deletePods', pods }, findings: [say.released(claim)] };
}

/** An unfinished Job or workflow may still have to count the pod. */
function isNeededByOwner(pod: Pod, { jobs }: ClaimSnapshot): boolean {
  const owner = controllerOf(pod);
  if (owner?.kind === 'Workflow') return pod.labels['workflows.argoproj.io/completed'] !== 'true';
  return jobs.some((job) => job.uid === owner?.uid && !job.hasFinished);
}
