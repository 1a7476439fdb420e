import type { Finding } from '../findings/finding.ts';
import { takesClaimWithIt, type Pod } from '../kubernetes/pod.ts';
import type { ClaimSnapshot } from './snapshot.ts';

/** For a next step that has a person stop or replace these pods: says first what that would delete. */
export function withPodCaution(
  finding: Finding,
  { claims, intent }: ClaimSnapshot,
  pods: readonly Pod[],
): Finding {
  const owner = pods.find((pod) => takesClaimWithIt(pod, claims));
  const set = intent.membership?.set;
  const cautions = [
    owner ? `Pod ${owner.name} owns a PVC, which is deleted with it: save its data first.` : [],
    set?.deletesClaims
      ? `StatefulSet ${set.name} has a persistentVolumeClaimRetentionPolicy of Delete: set it to Retain before you scale it down or delete it.`
      : [],
  ].flat();
  return { ...finding, nextStep: [...cautions, finding.nextStep ?? []].flat().join(' ') };
}
