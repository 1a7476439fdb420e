import { latestFailure } from '../claim/failure.ts';
import { isOutstanding, presentBytes, wasApplied } from '../claim/intent.ts';
import { mostUrgentFirst, type Finding } from '../findings/finding.ts';
import * as say from '../findings/set.ts';
import { isExpanding } from '../kubernetes/claim.ts';
import { LONGEST } from '../limits.ts';
import { isReason } from '../reasons.ts';
import { statusOf } from '../status.ts';
import { plain } from '../text.ts';
import { parseTime } from '../time.ts';
import { lacking } from './claim-metadata.ts';
import type { Member } from './membership.ts';
import { requestOf } from './request.ts';

// The set's timeline keeps 40 messages, in one table item with the saved manifest.
const LONGEST_COPIED_MESSAGE = 1000;

function askedSize({ set, template }: Member): bigint {
  return requestOf(set).templates.get(template.name)?.sizeBytes ?? 0n;
}

/** The claim has yet to be given the set's size or metadata. */
export function awaitsPatch(member: Member): boolean {
  const metadata = requestOf(member.set).templates.get(member.template.name)?.metadata;
  const lacksMetadata = metadata !== undefined && lacking(member.claim, metadata) !== undefined;
  return isOutstanding(askedSize(member), member.claim) || lacksMetadata;
}

/** The claim was given the set's size, and a person has lowered its request since. */
export function wasLowered(member: Member): boolean {
  const sizeBytes = askedSize(member);
  return presentBytes(member.claim) < sizeBytes && wasApplied(sizeBytes, member.claim);
}

/** The storage will not have the size. The claim's own status may not say so yet. */
export function wasRefusedSize({ claim }: Member): boolean {
  const reason = statusOf(claim)?.reason;
  const failure = latestFailure(claim, [], 0)?.kind;
  const isRefused = reason === 'TooLarge' || failure === 'tooLarge' || failure === 'rejected';
  return isExpanding(claim) && (isRefused || reason === 'DriverRefused');
}

/** The driver has yet to say whether it takes the size. */
export function awaitsDriver({ claim }: Member): boolean {
  return isExpanding(claim) && claim.conditions.every(({ type }) => type === 'Resizing');
}

/** The set's claims in one finding: that of the claim which is worst off. */
export function sumUp(members: readonly Member[]): Finding {
  const unfinished = members
    .filter((member) => awaitsPatch(member) || isExpanding(member.claim))
    .map((member) => ({ ...findingOf(member), claimName: member.claim.name }));
  // A claim that only waits for a pod to mount it must not hide those that are still growing.
  const busy = unfinished.filter(({ reason }) => reason !== 'NextMount' && reason !== 'Unbound');
  const [worst] = mostUrgentFirst(busy.length > 0 ? busy : unfinished);
  if (worst === undefined) return say.allClaimsDone(members.length);

  const { claimName, ...finding } = worst;
  return say.claimsSoFar(members.length - unfinished.length, members.length, claimName, finding);
}

function findingOf({ claim }: Member): Finding {
  const status = statusOf(claim);
  if (!status || status.state === 'done' || !isReason(status.reason)) return say.notLookedAtYet();
  const { reason, message, nextStep, nextAttemptAt = '' } = status;
  // Anyone who may edit the PVC can write these, and they go into the set's status and record.
  return {
    reason,
    message: plain(message, LONGEST_COPIED_MESSAGE),
    nextStep: nextStep && plain(nextStep, LONGEST.statusNextStep),
    nextAttemptAtMs: parseTime(nextAttemptAt),
  };
}
