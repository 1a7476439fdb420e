import { overdue } from '../findings/expansion.ts';
import type { Finding } from '../findings/finding.ts';
import { refused } from '../findings/request.ts';
import { isExpanding } from '../kubernetes/claim.ts';
import { EBS_DRIVER } from '../kubernetes/storage.ts';
import { digest } from '../text.ts';
import { MINUTE_MS, SECOND_MS } from '../time.ts';
import { largerSizePending } from './hand-over.ts';
import type { ClaimMemory, Expansion } from './memory.ts';
import type { ClaimAction, ClaimDecision, ClaimSnapshot, Progress } from './snapshot.ts';

/** A change of this annotation's value is the only thing that makes the resizer retry at once. */
export const RESIZER_ANNOTATION = 'volume.kubernetes.io/storage-resizer';

export const FIRST_BACK_OFF_MS = 15 * SECOND_MS;
// Past this, the resizer's own retry is as quick as ours would be.
const LONGEST_BACK_OFF_MS = 4 * MINUTE_MS;
const MOST_SHARED_WAKES = 3;

/** Something that stood in the way has gone, or will at `atMs`. */
export interface Unblocking {
  /** Tells one unblocking from the next. Each gets its own series of wake-ups. */
  cause: string;
  atMs: number;
  meanwhile: Finding;
  overdue?: (sinceMs: number) => Finding;
  /** Spreads out and shortens the series, where many claims share the cause. */
  isShared?: boolean;
  firstBackOffMs?: number;
}

/** Wakes the resizer when the way is free, again with back-off, and pages if nothing comes of it. */
export function retry(snapshot: ClaimSnapshot, memory: Expansion, freed: Unblocking): Progress {
  const { nowMs, claim, settings, refusals } = snapshot;
  const wakes = memory.wakes?.cause === freed.cause ? memory.wakes : undefined;
  const count = wakes?.count ?? 0;

  const sinceMs = Math.max(freed.atMs, memory.stage.sinceMs, wakes?.firstAtMs ?? 0);
  const late = freed.overdue?.(sinceMs) ?? overdue(claim, sinceMs, memory.failure?.cause);
  const findings = [nowMs >= sinceMs + settings.overdueAfterMs ? late : freed.meanwhile];

  const values = wakeValues(snapshot);
  const waitMs = freed.isShared ? spreadWaitMs(claim.uid, count) : waitBeforeWakeMs(freed, count);
  if (values === undefined || waitMs === undefined) return { findings, memory };

  const dueMs = (wakes?.lastAtMs ?? freed.atMs) + waitMs;
  if (nowMs < dueMs) return { findings, memory, lookAgainAtMs: dueMs };

  if (refusals.wake) {
    // Without us the resizer's own retry still finishes the job, so only a missing right is news.
    const isNews = refusals.wake.kind === 'missingRight';
    const news = isNews ? [refused('wake the resizer', refusals.wake, claim.namespace)] : [];
    return { findings: [...findings, ...news], memory };
  }
  const firstAtMs = wakes?.firstAtMs ?? nowMs;
  const woken = { cause: freed.cause, count: count + 1, firstAtMs, lastAtMs: nowMs };
  const action = { kind: 'wake', values, attempt: `${freed.cause} ${sinceMs} ${count}` } as const;
  return { action, findings, memory: { ...memory, wakes: woken } };
}

function wakeValues({ claim, volume }: ClaimSnapshot): (string | null)[] | undefined {
  // A retry could be the very call that grows the volume to a size that was cancelled.
  if (largerSizePending({ claim, volume }) !== undefined) return undefined;
  const value = claim.annotations[RESIZER_ANNOTATION];
  if (volume?.driver === undefined) return undefined;
  if (!volume.isInTree) return [value === undefined ? volume.driver : null];
  // The resizer ignores an in-tree volume unless this names it, and nothing else puts it back.
  return value === EBS_DRIVER ? [null, EBS_DRIVER] : undefined;
}

/** Finishes a wake-up of an in-tree volume that was cut off between its two patches. */
export function repairResizerAnnotation(snapshot: ClaimSnapshot): ClaimAction | undefined {
  const { claim, volume, refusals } = snapshot;
  const isMissing = volume?.isInTree === true && !(RESIZER_ANNOTATION in claim.annotations);
  const attempt = `repair ${snapshot.memory.expansion?.wakes?.lastAtMs ?? ''}`;
  return isMissing && !refusals.wake ? { kind: 'wake', values: [EBS_DRIVER], attempt } : undefined;
}

/**
 * Notes a CSI PVC's annotation at its first change. That it was absent is saved before the change:
 * after a crash, the value that we added could be anyone's.
 */
export function noteResizerAnnotation(
  { claim, volume }: ClaimSnapshot,
  memory: ClaimMemory,
  wake: ClaimDecision,
): ClaimDecision {
  if (volume?.isInTree !== false || memory.resizerAnnotation !== undefined) return wake;
  const resizerAnnotation = claim.annotations[RESIZER_ANNOTATION] ?? null;
  return resizerAnnotation === null
    ? { ...wake, action: { kind: 'remember' }, memory: { ...memory, resizerAnnotation } }
    : { ...wake, memory: { ...wake.memory, resizerAnnotation } };
}

/** An earlier release kept no note, but `managedFields` show an annotation that it added. */
export function annotationToRestore({
  claim,
  volume,
  memory,
}: ClaimSnapshot): string | null | undefined {
  if (memory.resizerAnnotation !== undefined) return memory.resizerAnnotation;
  const isOurs = volume?.isInTree === false && claim.ourAnnotationKeys.includes(RESIZER_ANNOTATION);
  return isOurs && memory.expansion !== undefined ? null : undefined;
}

/** Left behind, the annotation would follow a copied manifest to a PVC of another driver. */
export function restoreResizerAnnotation(
  { claim, refusals }: ClaimSnapshot,
  memory: ClaimMemory,
): Pick<ClaimDecision, 'action' | 'memory'> {
  const value = memory.resizerAnnotation;
  if (value === undefined || isExpanding(claim) || refusals.restoreAnnotation) return { memory };
  return value === (claim.annotations[RESIZER_ANNOTATION] ?? null)
    ? { memory: { ...memory, resizerAnnotation: undefined } }
    : { action: { kind: 'restoreAnnotation', value }, memory };
}

function waitBeforeWakeMs(
  { firstBackOffMs = FIRST_BACK_OFF_MS }: Unblocking,
  wakesSoFar: number,
): number | undefined {
  const waitMs = wakesSoFar === 0 ? 0 : firstBackOffMs * 2 ** (wakesSoFar - 1);
  return waitMs > LONGEST_BACK_OFF_MS ? undefined : waitMs;
}

/** From 30 to 90 seconds, doubling. The jitter is the claim's own, and the same on every look. */
function spreadWaitMs(uid: string, wakesSoFar: number): number | undefined {
  if (wakesSoFar >= MOST_SHARED_WAKES) return undefined;
  const seconds = 30 + (parseInt(digest(uid, wakesSoFar).slice(0, 4), 16) % 60);
  return seconds * SECOND_MS * 2 ** wakesSoFar;
}
