import { KEYS } from '../../shared/core/annotations.ts';
import type { Glance } from '../../shared/core/claim/snapshot.ts';
import { done } from '../../shared/core/findings/expansion.ts';
import { claimsSoFar, syncing } from '../../shared/core/findings/set.ts';
import type { Meta } from '../../shared/core/kubernetes/meta.ts';
import type { StatefulSet } from '../../shared/core/kubernetes/statefulset.ts';
import { formatSize } from '../../shared/core/quantity.ts';
import { changed } from '../../shared/core/set/claim-metadata.ts';
import { policyOfSet } from '../../shared/core/set/decide.ts';
import { outdatedTemplates, requestOf } from '../../shared/core/set/request.ts';
import { wantsSync } from '../../shared/core/set/template-sync.ts';
import type { Presence } from '../reading/deployment.ts';
import { Inventory, type Survey } from '../reading/inventory.ts';
import { claimVerdict, deployedVerdict, setVerdict, type Verdict } from '../reading/verdict.ts';
import type { Session } from '../session.ts';
import type { Request } from './request.ts';

/** How far one claim or set of a request has come. */
export interface Progress extends Pick<Verdict, 'state' | 'reason' | 'message' | 'nextStep'> {
  namespace: string;
  label: string;
  /** `done` is read from the objects, never from a status. */
  outcome: 'done' | 'blocked' | 'waiting';
}

export interface Trust {
  presence: Presence;
  /**
   * The request is old enough to have been swept. Until then a claim's status may be about an
   * earlier `size`, since it does not say which one it answers.
   */
  isSettled: boolean;
}

type Standing = Omit<Progress, 'namespace' | 'label'>;

interface Look extends Pick<Session, 'suggest'> {
  inventory: Inventory;
  survey: Survey;
  trust: Trust;
}

export async function progressOf(
  { cluster, suggest }: Session,
  requests: readonly Request[],
  trust: Trust,
): Promise<Progress[]> {
  const progress: Progress[] = [];
  for (const namespace of new Set(requests.map((request) => request.namespace))) {
    const inventory = new Inventory(cluster, namespace);
    const survey = await inventory.survey();
    for (const request of requests.filter((each) => each.namespace === namespace)) {
      const { goals, set } = request;
      const claims = await Promise.all(
        goals.map(async (goal): Promise<Progress> => {
          const glance = survey.glances.find(({ claim }) => claim.uid === goal.claim.uid);
          // While its set is being re-created, nothing says what is asked of a claim.
          const isAdrift = set !== undefined && glance !== undefined && !glance.intent.membership;
          const standing =
            isAdrift && glance.claim.requestBytes < goal.toBytes
              ? underWay()
              : await ofClaim(inventory, glance, goal, trust);
          // A replica that has no volume yet may never get one, and holds up nothing.
          const isParked = set !== undefined && standing.reason === 'Unbound';
          const outcome = isParked ? 'done' : standing.outcome;
          return { namespace, label: `pvc/${goal.claim.name}`, ...standing, outcome };
        }),
      );
      progress.push(...claims);
      const look = { inventory, survey, trust, suggest };
      const templates = set && (await ofTemplates(look, asked(set, request), claims));
      if (templates) progress.push({ namespace, label: `sts/${set.name}`, ...templates });
    }
  }
  return progress;
}

async function ofClaim(
  inventory: Inventory,
  glance: Glance | undefined,
  goal: Request['goals'][number],
  trust: Trust,
): Promise<Standing> {
  if (glance === undefined) return blocked('Gone', 'The claim has been deleted.');
  const { claim, intent } = glance;
  if (claim.capacityBytes >= goal.toBytes && intent.missingMetadata === undefined) {
    return { ...done(claim), state: 'done', outcome: 'done' };
  }
  const isRequested = claim.requestBytes >= goal.toBytes || claim.capacityBytes >= goal.toBytes;
  if (!isRequested && intent.wantedBytes === undefined) {
    return blocked('Cancelled', `${formatSize(goal.toBytes)} is no longer asked for.`);
  }

  const isNews = hasNewStatus(claim, goal.claim);
  const isBelieved = isNews || (trust.presence === 'acting' && (trust.isSettled || isRequested));
  const verdict =
    (isBelieved ? deployedVerdict(glance) : undefined) ??
    (await claimVerdict(inventory, withoutStatus(glance), isNews ? 'acting' : trust.presence));
  // Our own reading can fall between two of the deployment's writes, so its word is awaited.
  const isHasty = verdict.source === 'cluster' && verdict.state === 'blocked' && !trust.isSettled;
  if (verdict.state === 'done' || isHasty) return underWay();
  // The volume has grown, and no pod may ever come to mount it.
  const isServed = isRequested && (claim.allocatedBytes ?? goal.toBytes) >= goal.toBytes;
  const hasGrown = verdict.reason === 'NextMount' && isServed && !intent.missingMetadata;
  return { ...verdict, outcome: hasGrown ? 'done' : outcomeOf(verdict) };
}

/** `undefined` for a set whose templates are not to change. */
async function ofTemplates(
  { inventory, survey, trust, suggest }: Look,
  before: StatefulSet,
  claims: readonly Progress[],
): Promise<Standing | undefined> {
  const { sets, classes, glances } = survey;
  if (!wantsSync({ set: before, policy: policyOfSet(before, classes) })) return undefined;
  const set = sets.find(({ name }) => name === before.name);
  if (set === undefined) {
    const restore = suggest('restore', '-n', before.namespace, `sts/${before.name}`);
    const nextStep = `If it stays away, its saved manifest is printed by: ${restore}`;
    return { ...syncing(), nextStep, state: 'resizing', outcome: 'waiting' };
  }
  const isUnfinished = KEYS.replaces in set.annotations || set.deletedAtMs !== undefined;
  if (!isUnfinished && !wantsSync({ set, policy: policyOfSet(set, classes) })) {
    if (outdatedTemplates(set, requestOf(before).templates).length > 0) {
      return blocked('Cancelled', 'Its templates have not changed, and are no longer asked to.');
    }
    const message = 'Its templates are as requested.';
    return { state: 'done', reason: 'Done', message, outcome: 'done' };
  }
  if (claims.some(({ outcome }) => outcome === 'blocked')) return undefined;

  const verdict = await setVerdict(
    inventory,
    set,
    hasNewStatus(set, before) ? 'acting' : trust.presence,
  );
  const claimNames = glances
    .filter(
      ({ claim, intent }) => intent.membership?.set === set && claim.deletedAtMs === undefined,
    )
    .map(({ claim }) => claim.name);
  // A status that sums up the claims says nothing of the templates.
  return verdict === undefined || verdict.state === 'done' || sumsUp(verdict.message, claimNames)
    ? underWay()
    : { ...verdict, outcome: outcomeOf(verdict) };
}

/** The status may lag behind the claims, so it is held against every sum that they could have. */
export function sumsUp(message: string, claimNames: readonly string[]): boolean {
  const opening = (doneCount: number, name: string): string =>
    claimsSoFar(doneCount, claimNames.length, name, { reason: 'Expanding', message: '' }).message;
  return claimNames
    .filter((name) => message.includes(name))
    .some((name) => claimNames.some((_, count) => message.startsWith(opening(count, name))));
}

/** The set as the request left it. */
function asked(set: StatefulSet, { changes }: Request): StatefulSet {
  const own = changes.find(({ kind }) => kind === 'StatefulSet');
  return { ...set, annotations: changed(set.annotations, own?.annotations ?? {}) };
}

function hasNewStatus(now: Meta, before: Meta): boolean {
  return now.annotations[KEYS.status] !== before.annotations[KEYS.status];
}

function withoutStatus(glance: Glance): Glance {
  const { [KEYS.status]: status, ...annotations } = glance.claim.annotations;
  return { ...glance, claim: { ...glance.claim, annotations } };
}

function outcomeOf({ state }: Verdict): Progress['outcome'] {
  return state === 'blocked' ? 'blocked' : 'waiting';
}

function blocked(reason: string, message: string): Standing {
  return { state: 'blocked', reason, message, outcome: 'blocked' };
}

function underWay(): Standing {
  const message = 'Its change is under way.';
  return { state: 'resizing', reason: 'Expanding', message, outcome: 'waiting' };
}
