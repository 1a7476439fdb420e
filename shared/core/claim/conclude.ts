import { KEYS } from '../annotations.ts';
import * as say from '../findings/expansion.ts';
import { adding, mostUrgentFirst, severityOf, type Finding } from '../findings/finding.ts';
import { invalidAnnotation, whileObserving } from '../findings/request.ts';
import { FILLS_FIRST } from '../findings/usage.ts';
import { applierOf } from '../gitops.ts';
import { isExpanding } from '../kubernetes/claim.ts';
import { SECOND_MS } from '../time.ts';
import { awaitsFigures, watchForGap, type UsageOutcome } from './autogrow.ts';
import { forecast } from './forecast.ts';
import { largerSizePending } from './hand-over.ts';
import { wasApplied } from './intent.ts';
import type { ClaimMemory } from './memory.ts';
import type { ClaimDecision, ClaimSnapshot } from './snapshot.ts';

/** A resizer that can take a lowered request does so as soon as its present call ends. */
const LOWERED_WITHIN_MS = 10 * SECOND_MS;

export type Work = ClaimDecision & { usage?: UsageOutcome };

/** With nothing to do now, says how things stand. */
export function conclude(snapshot: ClaimSnapshot, work: Work): ClaimDecision {
  const { claim, intent } = snapshot;
  const gap = watchForGap(snapshot, work.memory);
  if (awaitsFigures(snapshot, gap.memory.usageGapSinceMs)) {
    return { findings: [], memory: { ...work.memory, ...gap.memory }, isUndecided: true };
  }

  const danger = forecast(snapshot, work.findings, {
    isAtCeiling: work.usage?.isAtCeiling === true,
    fillingSinceMs: work.memory.fillingSinceMs,
  });
  const isTold = work.usage?.isAtCeiling ? danger : work.usage?.findings.find(severityOf);
  const isStepHeldUp = isTold ? true : undefined;
  const filling = { fillingSinceMs: danger?.sinceMs, idleSinceMs: danger?.idleSinceMs };
  const memory = { ...work.memory, ...gap.memory, ...filling, isStepHeldUp };

  const problems = intent.problems.map(invalidAnnotation);
  const larger = warnOfLargerSize(snapshot, memory);
  const [first, ...others] = mostUrgentFirst([
    ...larger.findings,
    ...work.findings,
    ...problems,
    ...gap.findings,
  ]);
  const isFollowed = snapshot.memory.expansion !== undefined || KEYS.status in claim.annotations;

  let findings: Finding[] = [];
  if (first && danger) findings = [adding(first, FILLS_FIRST), ...others, danger.finding];
  else if (first) findings = [explained(first, snapshot, memory), ...others];
  else if (danger) findings = [danger.finding];
  else if (isFollowed) findings = [explained(finished(snapshot), snapshot, memory)];

  return {
    findings:
      snapshot.refusals.wake?.kind === 'observing' ? findings.map(whileObserving) : findings,
    memory,
    lookAgainAtMs: larger.lookAgainAtMs ?? work.lookAgainAtMs,
    isUnfinished: memory.usageGapSinceMs !== undefined || memory.wasNearlyFull === true,
  };
}

/** Also while paused: the resizer carries on, and growth cannot be undone. */
function warnOfLargerSize(
  snapshot: ClaimSnapshot,
  { expansion }: ClaimMemory,
): Pick<ClaimDecision, 'findings' | 'lookAgainAtMs'> {
  const bytes = largerSizePending(snapshot);
  if (bytes === undefined || expansion?.largerSinceMs === undefined) return { findings: [] };
  const finding = say.mayStillGrow(snapshot.claim, bytes);
  const pagesAtMs = expansion.largerSinceMs + LOWERED_WITHIN_MS;
  return snapshot.nowMs >= pagesAtMs
    ? { findings: [finding] }
    : { findings: [{ ...finding, notify: 'nobody' }], lookAgainAtMs: pagesAtMs };
}

function finished({ claim, intent }: ClaimSnapshot): Finding {
  const lowered = intent.sizes.find((size) => size > claim.requestBytes && wasApplied(size, claim));
  const applier = applierOf(claim, intent.membership !== undefined);
  const isOurDoing = KEYS.appliedSizes in claim.annotations || intent.autogrow !== undefined;
  return [
    ...(lowered === undefined ? [] : [say.loweredAfterwards(lowered)]),
    ...(applier && isOurDoing ? [say.changeAtSource(applier)] : []),
  ].reduce(adding, say.done(claim));
}

/** Adds why growth by usage chose the present request. */
function explained(finding: Finding, { claim }: ClaimSnapshot, { step }: ClaimMemory): Finding {
  const isAboutStep = finding.reason === 'Done' || isExpanding(claim);
  return step?.toBytes === String(claim.requestBytes) && isAboutStep
    ? adding(finding, step.why.replace(/^The /, 'the '))
    : finding;
}
