import { systemClock } from '../../shared/adapters/system-clock.ts';
import { decideClaim } from '../../shared/core/claim/decide.ts';
import type { ClaimMemory } from '../../shared/core/claim/memory.ts';
import { claimAnswers, needsLook } from '../../shared/core/claim/needs.ts';
import type { ClaimSnapshot, Glance } from '../../shared/core/claim/snapshot.ts';
import { done, expanding } from '../../shared/core/findings/expansion.ts';
import type { Finding } from '../../shared/core/findings/finding.ts';
import { isExpanding } from '../../shared/core/kubernetes/claim.ts';
import { view } from '../../shared/core/kubernetes/meta.ts';
import type { StatefulSet } from '../../shared/core/kubernetes/statefulset.ts';
import { storageClassSchema } from '../../shared/core/kubernetes/storage.ts';
import { formatSize } from '../../shared/core/quantity.ts';
import { decideSet } from '../../shared/core/set/decide.ts';
import { requestFingerprint } from '../../shared/core/set/request.ts';
import type { SetDecision, SetSnapshot } from '../../shared/core/set/snapshot.ts';
import { DEFAULT_SETTINGS } from '../../shared/core/settings.ts';
import { statusFrom, statusOf, type Status } from '../../shared/core/status.ts';
import { observeClaim, type ObservePorts } from '../../shared/reconciler/observe-claim.ts';
import { observeSet } from '../../shared/reconciler/observe-set.ts';
import type { Reader } from '../../shared/reconciler/reading.ts';
import type { Inventory } from './inventory.ts';

/** How a claim or a set stands. */
export interface Verdict extends Omit<Status, 'since' | 'answers'> {
  /** Only a deployment remembers it. */
  since?: string;
  /** `deployment` is its status annotation; `cluster` is the same rules, run here. */
  source: 'deployment' | 'cluster';
}

/** The one reason that only the command line gives: an annotation that nothing has acted on. */
export const UNANSWERED = 'Unanswered';

/** Their next step is the deployment's to take. */
const WAITS_FOR_US = /^(Ebs|InUse$|Rollout$)/;
const WITHOUT_US = 'Deploy pvc-headroom, or run "headroom serve".';

export function portsOver(cluster: Reader): ObservePorts {
  return { cluster, settings: DEFAULT_SETTINGS, clock: systemClock };
}

export async function snapshotOf(
  inventory: Inventory,
  { claim, usage }: Pick<Glance, 'claim' | 'usage'>,
  memory: ClaimMemory = {},
): Promise<ClaimSnapshot> {
  const snapshot = await observeClaim(portsOver(inventory), claim, memory, { usage });
  if (!inventory.hidden.has('StorageClass') || claim.className === undefined) return snapshot;
  // A class that the user may not read is not one that is missing. The deployment will check it.
  const unseen = view(storageClassSchema, {
    metadata: { name: claim.className },
    provisioner: '',
    allowVolumeExpansion: true,
  });
  return { ...snapshot, intent: { ...snapshot.intent, storageClass: unseen } };
}

/** The deployment's status, unless it is about an earlier request. */
export function deployedVerdict(glance: Glance): Verdict | undefined {
  const { claim, intent } = glance;
  const status = statusOf(claim);
  const hasWork =
    isExpanding(claim) ||
    intent.wantedBytes !== undefined ||
    intent.missingMetadata !== undefined ||
    intent.problems.length > 0;
  const isOutdated =
    status?.answers !== claimAnswers(claim, intent.wantedBytes) ||
    (status.state === 'done' && hasWork);
  return isOutdated ? undefined : fromDeployment(status);
}

export async function claimVerdict(
  inventory: Inventory,
  glance: Glance,
  isAnswered: boolean,
): Promise<Verdict> {
  const deployed = isAnswered ? deployedVerdict(glance) : undefined;
  if (deployed) return deployed;
  if (!needsLook(glance)) return fromFinding(done(glance.claim), isAnswered);
  const snapshot = await snapshotOf(inventory, glance);
  return decidedVerdict(snapshot, isAnswered);
}

export function decidedVerdict(snapshot: ClaimSnapshot, isAnswered: boolean): Verdict {
  const first = decideClaim(snapshot);
  const isNoting = first.action?.kind === 'remember';
  const { action, findings } = isNoting
    ? decideClaim({ ...snapshot, memory: first.memory })
    : first;
  const { claim } = snapshot;
  if (action?.kind === 'grow') return unanswered(formatSize(action.toBytes), isAnswered);
  if (action?.kind === 'label') return unanswered('A change of its metadata', isAnswered);
  return fromFinding(findings[0] ?? (isExpanding(claim) ? expanding : done)(claim), isAnswered);
}

export async function setVerdict(
  inventory: Inventory,
  set: StatefulSet,
  isAnswered: boolean,
): Promise<Verdict | undefined> {
  const status = statusOf(set);
  if (isAnswered && status?.answers === requestFingerprint(set)) return fromDeployment(status);
  const { action, findings } = decideAnnounced(await observeSet(portsOver(inventory), set, {}));
  const [finding] = findings;
  const isUntouched = action !== undefined || finding?.reason === 'Expanding';
  if (isUntouched) return unanswered('A change of its claims or templates', isAnswered);
  return finding && fromFinding(finding, isAnswered);
}

/** A set's first step is to have its claims looked at. This is the decision after that. */
export function decideAnnounced(snapshot: SetSnapshot): SetDecision {
  const first = decideSet(snapshot);
  const isAnnouncing = first.action?.kind === 'announce';
  return isAnnouncing ? decideSet({ ...snapshot, memory: first.memory }) : first;
}

function fromDeployment({ answers, ...status }: Status): Verdict {
  return { ...status, source: 'deployment' };
}

function fromFinding(finding: Finding, isAnswered: boolean): Verdict {
  const { since, answers, ...status } = statusFrom(finding, undefined, [], 0);
  const nextStep =
    !isAnswered && WAITS_FOR_US.test(finding.reason)
      ? `With no deployment, only the resizer's own retries follow. ${WITHOUT_US}`
      : status.nextStep;
  return { ...status, nextStep, source: 'cluster' };
}

function unanswered(what: string, isAnswered: boolean): Verdict {
  return {
    state: 'waiting',
    reason: UNANSWERED,
    message: `${what} is asked for, and no deployment has acted on it yet.`,
    nextStep: isAnswered ? 'Nothing to do: the next sweep finds it.' : WITHOUT_US,
    source: 'cluster',
  };
}
