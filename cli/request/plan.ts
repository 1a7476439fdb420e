import { z } from 'zod';
import { presentBytes } from '../../shared/core/claim/intent.ts';
import { answerSize } from '../../shared/core/claim/request.ts';
import type { ClaimSnapshot, Glance } from '../../shared/core/claim/snapshot.ts';
import type { Finding } from '../../shared/core/findings/finding.ts';
import { invalidAnnotation, paused } from '../../shared/core/findings/request.ts';
import { changeInGit } from '../../shared/core/findings/set.ts';
import { applierOf } from '../../shared/core/gitops.ts';
import type { Claim } from '../../shared/core/kubernetes/claim.ts';
import type { RawObject } from '../../shared/core/kubernetes/kinds.ts';
import { stringMap, type Meta } from '../../shared/core/kubernetes/meta.ts';
import type { StatefulSet } from '../../shared/core/kubernetes/statefulset.ts';
import { formatSize, largest, roundUpToGi } from '../../shared/core/quantity.ts';
import { STATE_OF_REASON } from '../../shared/core/reasons.ts';
import { changed } from '../../shared/core/set/claim-metadata.ts';
import { notesOn } from '../../shared/core/set/decide.ts';
import type { Member } from '../../shared/core/set/membership.ts';
import { outdatedTemplates, requestOf } from '../../shared/core/set/request.ts';
import { wantsSync } from '../../shared/core/set/template-sync.ts';
import { observeSet } from '../../shared/reconciler/observe-set.ts';
import type { Reader } from '../../shared/reconciler/reading.ts';
import { Inventory } from '../reading/inventory.ts';
import { decideAnnounced, portsOver, snapshotOf } from '../reading/verdict.ts';
import { Refused } from '../exit.ts';
import type { Change } from './change.ts';
import { addedCost, type Cost } from './cost.ts';
import type { Request } from './request.ts';

export type Command = 'grow' | 'apply';

export interface ClaimStep {
  claim: Claim;
  toBytes: bigint;
  changesMetadata: boolean;
  cost: Cost | undefined;
  /** Why it would not be grown. */
  objection: Finding | undefined;
  /** Why it would not be grown at once. */
  delay: Finding | undefined;
}

export interface SetStep {
  /** Its templates would change, for which it is re-created. */
  syncs: boolean;
  /** Those that would change. One with no `size` changes only in its metadata. */
  templates: { name: string; size: string | undefined }[];
  objection: Finding | undefined;
  /** What a person must know of the templates, and of whoever else manages the set. */
  remark: string | undefined;
}

export interface Plan {
  request: Request;
  claims: ClaimStep[];
  set: SetStep | undefined;
  blindSpots: string | undefined;
}

const annotatedSchema = z.looseObject({
  metadata: z.looseObject({ uid: z.string(), annotations: stringMap }),
});

/** The findings tell of annotations, and here nothing has been written yet. */
const FIXES: Partial<Record<Finding['reason'], string>> = {
  // A plan meets no refusal and no deployment's settings, so only a large step is not allowed.
  NotAllowed: 'If that size is meant, add --allow large-step.',
  TooLarge: "Ask for no more than that, or change the volume's type first.",
};

export function grows({ claim, toBytes }: ClaimStep): boolean {
  return toBytes > presentBytes(claim);
}

/** Runs the deployment's own decisions on the objects as they would be after the changes. */
export async function planAll(
  cluster: Reader,
  requests: readonly Request[],
  command: Command,
): Promise<Plan[]> {
  const future = asChanged(
    cluster,
    requests.flatMap(({ changes }) => changes),
  );
  const plans: Plan[] = [];
  for (const request of requests) {
    const inventory = new Inventory(future, request.namespace);
    const claims = await claimSteps(inventory, request);
    const set = request.set && (await setStep(inventory, request.set, command));
    plans.push({ request, claims, set, blindSpots: inventory.blindSpots() });
  }
  return plans;
}

/** A set's annotations cover all its claims, so a change can set off more than it asks for. */
async function claimSteps(inventory: Inventory, { goals, set }: Request): Promise<ClaimStep[]> {
  const { glances } = await inventory.survey();
  const stepOf = async (glance: Glance, askedBytes: bigint): Promise<ClaimStep> =>
    claimStep(await snapshotOf(inventory, glance), askedBytes);

  const asked = await Promise.all(
    goals.map(async ({ claim, toBytes }) => {
      const glance = glances.find((each) => each.claim.uid === claim.uid);
      if (glance === undefined) throw new Refused(`pvc/${claim.name} has just been deleted`);
      return stepOf(glance, toBytes);
    }),
  );
  const otherMembers = glances.filter(
    ({ claim, intent }) =>
      set !== undefined &&
      intent.membership?.set.uid === set.uid &&
      !goals.some((goal) => goal.claim.uid === claim.uid),
  );
  const others = await Promise.all(otherMembers.map((glance) => stepOf(glance, 0n)));
  return [...asked, ...others.map(unlessHeld).filter((s) => grows(s) || s.changesMetadata)];
}

/** A size that a guard goes on holding back is no part of this plan, and no reason to refuse it. */
function unlessHeld(step: ClaimStep): ClaimStep {
  if (step.objection === undefined) return step;
  return { ...step, toBytes: presentBytes(step.claim), cost: undefined, objection: undefined };
}

function claimStep(snapshot: ClaimSnapshot, askedBytes: bigint): ClaimStep {
  const { nowMs, claim, intent } = snapshot;
  // Asked directly, since a pause would hide the guards' answer until it ends.
  const { action, findings } = answerSize(snapshot);
  const obstacle = action ? undefined : findings[0];
  const toBytes = largest(presentBytes(claim), askedBytes, roundUpToGi(intent.wantedBytes ?? 0n));
  const addedBytes = toBytes - presentBytes(claim);
  const [problem] = intent.problems.map(invalidAnnotation);
  const pause = nowMs < intent.pausedUntilMs ? paused(intent.pausedUntilMs) : undefined;
  return {
    claim,
    toBytes,
    changesMetadata: intent.missingMetadata !== undefined,
    cost: addedBytes > 0n ? addedCost(snapshot, addedBytes) : undefined,
    objection: obstacle?.reason === 'Unbound' ? undefined : withOurFix(obstacle),
    delay: problem ?? pause ?? (obstacle?.reason === 'Unbound' ? obstacle : undefined),
  };
}

function withOurFix(finding: Finding | undefined): Finding | undefined {
  return finding && { ...finding, nextStep: FIXES[finding.reason] ?? finding.nextStep };
}

async function setStep(inventory: Inventory, name: Meta, command: Command): Promise<SetStep> {
  const snapshot = await observeSet(portsOver(inventory), name, {});
  const { set, policy } = snapshot;
  if (set === undefined) throw new Refused(`sts/${name.name} has just been deleted`);
  // The templates follow the claims, so their dangers show only once the claims are served.
  const later = {
    ...snapshot,
    set,
    policy: { ...policy, pausedUntilMs: 0 },
    members: snapshot.members.map(served),
  };
  const { findings } = decideAnnounced({
    ...later,
    refusals: { update: { kind: 'immutable', message: 'only planning' } },
  });
  // Whoever runs `apply` has changed the chart already.
  const applier = command === 'apply' ? applierOf(set) : undefined;
  const heeded = applier && changeInGit(set, applier, true);
  const notes = notesOn(later).filter((note) => note !== heeded);
  const syncs = wantsSync(later);
  return {
    syncs,
    templates: syncs ? changingTemplates(set) : [],
    objection: withOurFix(findings.find(({ reason }) => STATE_OF_REASON[reason] === 'blocked')),
    remark: notes.length > 0 ? `${notes.join('; ')}.` : undefined,
  };
}

function changingTemplates(set: StatefulSet): SetStep['templates'] {
  const { templates } = requestOf(set);
  return outdatedTemplates(set, templates).map(({ name, requestBytes }) => {
    const sizeBytes = templates.get(name)?.sizeBytes ?? 0n;
    return { name, size: sizeBytes > requestBytes ? formatSize(sizeBytes) : undefined };
  });
}

function served(member: Member): Member {
  const { claim, set, template } = member;
  const { sizeBytes = 0n, metadata } = requestOf(set).templates.get(template.name) ?? {};
  const bytes = largest(presentBytes(claim), sizeBytes);
  const labels = changed(claim.labels, metadata?.labels ?? {});
  const annotations = changed(claim.annotations, metadata?.annotations ?? {});
  const sizes = { requestBytes: bytes, capacityBytes: bytes };
  return { ...member, claim: { ...claim, ...sizes, labels, annotations } };
}

function asChanged(cluster: Reader, changes: readonly Change[]): Reader {
  const edited = (raw: RawObject): RawObject => {
    const object = annotatedSchema.safeParse(raw).data;
    const own = changes.filter((change) => change.object.uid === object?.metadata.uid);
    if (object === undefined || own.length === 0) return raw;
    const annotations = own.map((c) => c.annotations).reduce(changed, object.metadata.annotations);
    return { ...object, metadata: { ...object.metadata, annotations } };
  };
  return {
    get: (ref) => cluster.get(ref).then((raw) => raw && edited(raw)),
    list: (kind, options) =>
      cluster.list(kind, options).then((page) => ({ ...page, items: page.items.map(edited) })),
  };
}
