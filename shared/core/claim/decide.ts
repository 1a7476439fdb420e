import { beingDeleted, expanding } from '../findings/expansion.ts';
import { paused } from '../findings/request.ts';
import { isExpanding, type Claim } from '../kubernetes/claim.ts';
import { HELD } from '../kubernetes/refusal.ts';
import { statusOf } from '../status.ts';
import { MINUTE_MS } from '../time.ts';
import { answerUsage, isStepDue } from './autogrow.ts';
import { conclude, type Work } from './conclude.ts';
import { currentExpansion, followExpansion } from './expansion.ts';
import { awaitsNode } from './hand-over.ts';
import { intentOf } from './intent.ts';
import { growthJustFinished, type ClaimMemory } from './memory.ts';
import { claimAnswers } from './needs.ts';
import { answerMetadata, answerSize } from './request.ts';
import { followRestart } from './restart.ts';
import type { ClaimDecision, ClaimSnapshot } from './snapshot.ts';
import {
  annotationToRestore,
  noteResizerAnnotation,
  repairResizerAnnotation,
  restoreResizerAnnotation,
} from './wake.ts';
import { isAwaitingReply, mayBeInDriverCall, writesHeldUntilMs } from './write-hold.ts';
import { claimAfter, refusingPatches } from './writes.ts';

/** The rule book for one claim. It never patches the claim while a driver call may be running. */
export function decideClaim(snapshot: ClaimSnapshot): ClaimDecision {
  const { nowMs, claim } = snapshot;
  const memory = brought(snapshot);
  const wanted = applyRules(snapshot, memory);
  const isRetry = wanted.action?.kind === 'wake';
  const heldUntilMs = writesHeldUntilMs(snapshot, memory.expansion, isRetry);
  const patched = wanted.action && claimAfter(claim, wanted.action);

  if (heldUntilMs !== undefined) {
    const decision = patched ? applyRules(withoutPatches(snapshot), memory) : wanted;
    const isWaiting = patched !== undefined || isAwaitingReply(nowMs, memory.expansion);
    const lookAgainAtMs = isWaiting ? heldUntilMs : decision.lookAgainAtMs;
    return {
      ...decision,
      lookAgainAtMs,
      writesHeldUntilMs: heldUntilMs,
      isPartial: patched !== undefined && !isRetry,
    };
  }
  // A label starts no driver call, so its status can wait until the label is seen to have stayed.
  if (patched === undefined || wanted.action?.kind === 'label') return wanted;
  const decision = { ...wanted, statusAfter: statusAfter(snapshot, patched, wanted.memory) };
  return isRetry ? noteResizerAnnotation(snapshot, memory, decision) : decision;
}

/** One that is still mounted gets a last status, once no driver call can be running. */
export function decideDeletedClaim(claim: Claim | undefined, nowMs: number): ClaimDecision {
  if (claim === undefined || statusOf(claim) === undefined) return { findings: [], memory: {} };
  const isHeld = mayBeInDriverCall({ nowMs, claim, volume: undefined, events: [] });
  const hold = isHeld && { writesHeldUntilMs: nowMs + MINUTE_MS, isUnfinished: true };
  return { findings: [beingDeleted()], memory: {}, ...hold };
}

function applyRules(snapshot: ClaimSnapshot, memory: ClaimMemory): ClaimDecision {
  const { nowMs, claim, intent } = snapshot;

  // Even while paused: an in-tree claim without its annotation is stranded.
  const repair = isExpanding(claim) ? repairResizerAnnotation(snapshot) : undefined;
  if (repair) return { action: repair, findings: [expanding(claim)], memory };

  const work = nowMs < intent.pausedUntilMs ? standBy(snapshot, memory) : act(snapshot, memory);
  if (work.action === undefined) {
    const tidied = { ...work, ...restoreResizerAnnotation(snapshot, work.memory) };
    return tidied.action ? tidied : conclude(snapshot, tidied);
  }

  // A saved manifest bounds a claim but grants nothing: a person may have deleted that set since.
  const lacksAuthority = snapshot.isSetAway && work.action.kind !== 'wake';
  return lacksAuthority ? { findings: [], memory: snapshot.memory, isUndecided: true } : work;
}

function withoutPatches(snapshot: ClaimSnapshot): ClaimSnapshot {
  return { ...snapshot, refusals: { ...refusingPatches(HELD), ...snapshot.refusals } };
}

function statusAfter(
  snapshot: ClaimSnapshot,
  claim: Claim,
  memory: ClaimMemory,
): ClaimDecision['statusAfter'] {
  const intent = intentOf(claim, snapshot.intent.membership, snapshot.intent.storageClass);
  const after = withoutPatches({ ...snapshot, claim, intent, memory });
  const [finding] = applyRules(after, brought(after)).findings;
  return finding && { finding, answers: claimAnswers(claim, intent.wantedBytes) };
}

/** The memory, with an expansion that has begun or ended since the last look. */
function brought(snapshot: ClaimSnapshot): ClaimMemory {
  const { nowMs, claim, memory, events } = snapshot;
  const expansion = isExpanding(claim) ? currentExpansion(snapshot) : undefined;
  const lastGrowth = growthJustFinished(claim, memory, nowMs);
  const resizerAnnotation = annotationToRestore(snapshot);
  if (lastGrowth === undefined) return { ...memory, expansion, resizerAnnotation };
  return {
    expansion,
    lastGrowth,
    step: memory.step?.toBytes === memory.expansion?.toBytes ? memory.step : undefined,
    restart: memory.restart,
    resizerAnnotation,
    staleUpToMs: expansion ? memory.staleUpToMs : Math.max(0, ...events.map(({ atMs }) => atMs)),
  };
}

function standBy(snapshot: ClaimSnapshot, memory: ClaimMemory): Work {
  const { claim, intent } = snapshot;
  const isAsked = intent.wantedBytes !== undefined || intent.missingMetadata !== undefined;
  const after = followRestart(snapshot);
  const hasWork = isExpanding(claim) || isAsked || isStepDue(snapshot);
  return {
    findings: [...(hasWork ? [paused(intent.pausedUntilMs)] : []), ...(after?.findings ?? [])],
    memory: withRestart(memory, after),
  };
}

function act(snapshot: ClaimSnapshot, before: ClaimMemory): Work {
  const size = answerSize(snapshot);
  if (size.action) return { ...size, memory: before };
  const metadata = answerMetadata(snapshot);
  if (metadata.action) return { ...metadata, memory: before };
  const usage = answerUsage(snapshot);
  if (usage.action) {
    // Noted first: after a crash, the step is what tells old figures from new ones.
    const isNoted = before.step?.toBytes === usage.step?.toBytes;
    const action = isNoted ? usage.action : ({ kind: 'remember' } as const);
    return { ...usage, action, memory: { ...before, step: usage.step } };
  }

  const after = followRestart(snapshot);
  const memory = withRestart(before, after);
  const findings = [size, metadata, usage, after].flatMap((outcome) => outcome?.findings ?? []);
  // Between a pod's eviction and its replacement, the restart is the whole story.
  if (memory.expansion === undefined || (memory.restart && awaitsNode(snapshot))) {
    return { findings, memory, usage };
  }

  const progress = followExpansion(snapshot, memory.expansion);
  return {
    ...progress,
    findings: [...progress.findings, ...findings],
    memory: { ...memory, expansion: progress.memory, restart: memory.restart ?? progress.restart },
  };
}

/** Keeps a restart only once its pod has gone. A mere plan is made anew on each look. */
function withRestart(memory: ClaimMemory, after: ReturnType<typeof followRestart>): ClaimMemory {
  const { expansion, restart } = memory;
  return {
    ...memory,
    restart: after?.restart,
    expansion:
      expansion && after ? { ...expansion, restartedForBytes: restart?.volumeBytes } : expansion,
  };
}
