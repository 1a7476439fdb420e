import { systemClock } from '../../shared/adapters/system-clock.ts';
import { decideClaim } from '../../shared/core/claim/decide.ts';
import { awaitsNode } from '../../shared/core/claim/hand-over.ts';
import type { ClaimMemory } from '../../shared/core/claim/memory.ts';
import { awaitsPods, claimAnswers, needsLook } from '../../shared/core/claim/needs.ts';
import type { ClaimSnapshot, Glance } from '../../shared/core/claim/snapshot.ts';
import { CLAIM_OBSERVING } from '../../shared/core/claim/writes.ts';
import { done, expanding } from '../../shared/core/findings/expansion.ts';
import { reliesOnUs, type Finding } from '../../shared/core/findings/finding.ts';
import { isExpanding } from '../../shared/core/kubernetes/claim.ts';
import { KINDS, type Kind } from '../../shared/core/kubernetes/kinds.ts';
import { view } from '../../shared/core/kubernetes/meta.ts';
import { OBSERVING } from '../../shared/core/kubernetes/refusal.ts';
import type { StatefulSet } from '../../shared/core/kubernetes/statefulset.ts';
import { storageClassSchema } from '../../shared/core/kubernetes/storage.ts';
import { formatSize } from '../../shared/core/quantity.ts';
import { decideSet } from '../../shared/core/set/decide.ts';
import { requestFingerprint } from '../../shared/core/set/request.ts';
import type { SetDecision, SetSnapshot } from '../../shared/core/set/snapshot.ts';
import { DEFAULT_SETTINGS } from '../../shared/core/settings.ts';
import { statusFrom, statusOf, type Status } from '../../shared/core/status.ts';
import { spokenList } from '../../shared/core/text.ts';
import { observeClaim, type ObservePorts } from '../../shared/reconciler/observe-claim.ts';
import { observeSet } from '../../shared/reconciler/observe-set.ts';
import type { Reader } from '../../shared/reconciler/reading.ts';
import { HOW_TO_ACT, type Presence } from './deployment.ts';
import type { Inventory } from './inventory.ts';

/** How a claim or a set stands. */
export interface Verdict extends Omit<Status, 'since' | 'answers'> {
  /** Only a deployment remembers it. */
  since?: string;
  /** `deployment` is its status annotation; `cluster` is the same rules, run here. */
  source: 'deployment' | 'cluster';
}

/** A reason that only the command line gives: an annotation that nothing has acted on. */
export const UNANSWERED = 'Unanswered';

const WITHOUT_US = 'Deploy pvc-headroom, or run "headroom serve".';

export function portsOver(cluster: Reader): ObservePorts {
  return { cluster, settings: DEFAULT_SETTINGS, clock: systemClock };
}

export async function snapshotOf(
  inventory: Inventory,
  { claim, report }: Glance,
  memory: ClaimMemory = {},
): Promise<ClaimSnapshot> {
  const usage = report && { read: () => Promise.resolve(report) };
  const snapshot = await observeClaim({ ...portsOver(inventory), usage }, claim, memory);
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
  presence: Presence,
): Promise<Verdict> {
  const deployed = presence === 'acting' ? deployedVerdict(glance) : undefined;
  if (deployed) return deployed;
  if (!needsLook(glance)) return fromFinding(done(glance.claim), presence);
  return decidedVerdict(await snapshotOf(inventory, glance), inventory, presence);
}

export function decidedVerdict(
  observed: ClaimSnapshot,
  { hidden }: Inventory,
  presence: Presence,
): Verdict {
  const unread = kindsNeeded(observed).filter((kind) => hidden.has(kind));
  if (unread.length > 0) return undecidable(unread, observed.claim.namespace);

  const snapshot = { ...observed, refusals: presence === 'observing' ? CLAIM_OBSERVING : {} };
  const first = decideClaim(snapshot);
  const isNoting = first.action?.kind === 'remember';
  const { action, findings } = isNoting
    ? decideClaim({ ...snapshot, memory: first.memory })
    : first;
  const { claim } = snapshot;
  if (action?.kind === 'grow') return unanswered(formatSize(action.toBytes), presence);
  if (action?.kind === 'label') return unanswered('A change of its metadata', presence);
  const isRestart = action?.kind === 'takeTurn' || action?.kind === 'evict';
  if (isRestart && presence === 'absent') return unanswered('A restart of its pod', presence);
  return fromFinding(findings[0] ?? (isExpanding(claim) ? expanding : done)(claim), presence);
}

/** Without these the rules would see no pod, or no node error, and advise what is not safe. */
function kindsNeeded(snapshot: ClaimSnapshot): Kind[] {
  if (!isExpanding(snapshot.claim)) return [];
  const { resizeStatus, allocatedBytes } = snapshot.claim;
  const mayBeLeftover = resizeStatus !== undefined && allocatedBytes === undefined;
  if (awaitsNode(snapshot))
    return mayBeLeftover ? ['Pod', 'Event', 'PersistentVolume'] : ['Pod', 'Event'];
  return awaitsPods(snapshot) ? ['Pod', 'Job'] : [];
}

export async function setVerdict(
  inventory: Inventory,
  set: StatefulSet,
  presence: Presence,
): Promise<Verdict | undefined> {
  const status = statusOf(set);
  const isAnswered = presence === 'acting' && status?.answers === requestFingerprint(set);
  if (isAnswered) return fromDeployment(status);
  const snapshot = await observeSet(portsOver(inventory), set, {});
  const refusals = presence === 'observing' ? { update: OBSERVING } : {};
  const { action, findings } = decideAnnounced({ ...snapshot, refusals });
  const [finding] = findings;
  const isUntouched = action !== undefined || finding?.reason === 'Expanding';
  if (isUntouched) return unanswered('A change of its claims or templates', presence);
  return finding && fromFinding(finding, presence);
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

function fromFinding(finding: Finding, presence: Presence): Verdict {
  const { since, answers, ...status } = statusFrom(finding, undefined, [], 0);
  const nextStep =
    presence === 'absent' && reliesOnUs(finding)
      ? `With no deployment, only the resizer's own retries follow. ${WITHOUT_US}`
      : status.nextStep;
  return { ...status, nextStep, source: 'cluster' };
}

function unanswered(what: string, presence: Presence): Verdict {
  const nextSteps = {
    acting: 'Nothing to do: the next sweep finds it.',
    observing: `The deployment only observes. ${HOW_TO_ACT}`,
    absent: WITHOUT_US,
  };
  return {
    state: 'waiting',
    reason: UNANSWERED,
    message: `${what} is asked for, and no deployment has acted on it yet.`,
    nextStep: nextSteps[presence],
    source: 'cluster',
  };
}

function undecidable(kinds: readonly Kind[], namespace: string): Verdict {
  const resources = spokenList(kinds.map((kind) => KINDS[kind].plural));
  return {
    state: 'waiting',
    reason: 'Unknown',
    message: `What the growth waits for depends on ${resources}, which you may not read.`,
    nextStep: `Run this again as a user who may read ${resources} in namespace ${namespace}.`,
    source: 'cluster',
  };
}
