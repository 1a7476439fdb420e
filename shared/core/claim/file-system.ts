import * as say from '../findings/expansion.ts';
import { neverGrowsUnder, notMounting } from '../findings/pods.ts';
import { conditionOf, isExpanding, servedBytes } from '../kubernetes/claim.ts';
import { growsFileSystem, hasFinished, podsUsing } from '../kubernetes/pod.ts';
import { roundUpToGi } from '../quantity.ts';
import { nodeError } from './failure.ts';
import { entering, type Expansion } from './memory.ts';
import { withPodCaution } from './pod-caution.ts';
import { restartForFileSystem } from './restart.ts';
import type { ClaimSnapshot, Progress } from './snapshot.ts';

/** Kubernetes says "restart a pod" here, which is usually false: most file systems grow online. */
export function followFileSystem(snapshot: ClaimSnapshot, expansion: Expansion): Progress {
  const { nowMs, claim, settings, events, podEvents } = snapshot;
  const users = podsUsing(claim, snapshot.pods).filter((pod) => !hasFinished(pod));
  const live = users.filter((pod) => growsFileSystem(claim, pod));
  const [first] = users;
  if (first === undefined) {
    // After a node's error the next mount may well fail too.
    const error = nodeError(claim, [], [], 0);
    const finding = error === undefined ? say.nextMount(claim) : say.nodeResizeFailed(claim, error);
    return { findings: [finding], memory: entering('unmounted', expansion, nowMs) };
  }

  if (live.length === 0) {
    // Such a pod may be a short Job, so it gets the usual time before anyone is paged.
    const memory = entering('unmounted', expansion, nowMs);
    const markedAtMs = conditionOf(claim, 'FileSystemResizePending')?.lastTransitionTime;
    const sinceMs = Math.max(markedAtMs ?? memory.stage.sinceMs, first.startedAtMs);
    const finding = neverGrowsUnder(claim, first, nowMs >= sinceMs + settings.restartAfterMs);
    return { findings: [withPodCaution(finding, snapshot, users)], memory };
  }

  // A new pod must mount all its claims, so an error on any of them forbids a restart.
  const mounted = snapshot.claims
    .filter((each) => 'requestBytes' in each)
    .filter((each) => isExpanding(each) && podsUsing(each, live).length > 0);
  const [error] = [claim, ...mounted].flatMap(
    (each) => nodeError(each, events, podEvents, snapshot.memory.staleUpToMs ?? 0) ?? [],
  );
  const memory = {
    ...entering('mounted', expansion, nowMs),
    nodeError: error ?? expansion.nodeError,
  };
  const { sinceMs } = memory.stage;
  // The condition's time is rewritten now and then, so the wait is at least this old.
  const markedAtMs = conditionOf(claim, 'FileSystemResizePending')?.lastTransitionTime ?? sinceMs;
  // The PV is read after the PVC, so the condition may be about an earlier, smaller size.
  const isVolumeAhead = BigInt(expansion.volumeBytes ?? 0) > roundUpToGi(servedBytes(claim));
  const grewAtMs = isVolumeAhead ? (expansion.volumeGrewAtMs ?? 0) : 0;
  const hadItsTime = (startedAtMs: number): boolean =>
    nowMs >=
    Math.max(Math.min(sinceMs, markedAtMs), grewAtMs, startedAtMs) + settings.restartAfterMs;

  const running = live.filter((pod) => pod.phase === 'Running' && pod.deletedAtMs === undefined);
  const isStuck = running.length > 0 && running.every((pod) => hadItsTime(pod.startedAtMs));
  if (memory.nodeError !== undefined && (isStuck || hadItsTime(sinceMs))) {
    return { findings: [say.nodeResizeFailed(claim, memory.nodeError)], memory };
  }
  if (isStuck) return restartForFileSystem(snapshot, memory, running);

  const isOverdue = nowMs >= sinceMs + settings.overdueAfterMs;
  const finding = isOverdue ? notMounting(claim, sinceMs, live) : say.growingFileSystem(claim);
  return { findings: [finding], memory };
}
