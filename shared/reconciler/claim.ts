import { decideClaim, decideDeletedClaim } from '../core/claim/decide.ts';
import type { ClaimMemory } from '../core/claim/memory.ts';
import { claimAnswers } from '../core/claim/needs.ts';
import type { ClaimAction, ClaimDecision, ClaimSnapshot } from '../core/claim/snapshot.ts';
import { changeOf, CLAIM_OBSERVING } from '../core/claim/writes.ts';
import type { ObjectHint } from '../core/hint.ts';
import type { Scope } from '../core/incident.ts';
import { claimSchema, isExpanding, type Claim } from '../core/kubernetes/claim.ts';
import type { Tracked } from '../core/record.ts';
import { hasRequest } from '../core/set/request.ts';
import { awaitsPatch } from '../core/set/summary.ts';
import { coversNamespace } from '../core/settings.ts';
import { statusFrom, statusOf } from '../core/status.ts';
import type { Ports } from '../ports.ts';
import { performOnClaim } from './claim-actions.ts';
import { onlyObserves } from './lease.ts';
import { look, WRITE_PATIENCE_MS, type Sight } from './look.ts';
import { observeClaim } from './observe-claim.ts';
import { withEbs, type Ec2Answers } from './observe-ebs.ts';
import { getOne } from './reading.ts';
import type { Bearer } from './report.ts';
import { setsInTheGap } from './saved-sets.ts';
import { claimRecordSchema, readTurn } from './turns.ts';

const KIND = 'PersistentVolumeClaim';

export async function reconcileClaim(hint: ObjectHint, ports: Ports): Promise<void> {
  const { cluster, settings } = ports;
  const { namespace, name } = hint;
  const subject = { kind: KIND, namespace, name } as const;
  const mayWrite = !(await onlyObserves(ports));
  const answers: Ec2Answers = {};
  const setsToTell = new Set<string>();

  async function observe(record?: Tracked<ClaimMemory>): Promise<Sight<ClaimAction, ClaimMemory>> {
    const isCovered = coversNamespace(settings, namespace);
    const claim = isCovered ? await getOne(cluster, subject, claimSchema) : undefined;
    const scope = {
      cluster: settings.cluster,
      subject,
      identity: claim?.uid ?? record?.identity ?? '',
    };
    if (claim === undefined || claim.deletedAtMs !== undefined) {
      const decision = decideDeletedClaim(claim, ports.clock.nowMs());
      const bearer = claim && bearerOf(claim);
      return { scope, bearer, decide: () => decision, perform: () => Promise.resolve(undefined) };
    }

    const memory = record?.identity === claim.uid ? record.memory : {};
    let seen = await observeClaim(ports, claim, memory);
    const absentSets = seen.intent.membership ? [] : await setsInTheGap(ports, claim);
    if (absentSets.length > 0) seen = await observeClaim(ports, claim, memory, absentSets);
    const snapshot = await withEbs(ports, seen, answers);
    const { stored, turn } = memory.restart ? await readTurn(ports, hint, memory.restart) : {};
    const set = snapshot.intent.membership?.set;
    if (set && hasRequest(set)) setsToTell.add(set.name);
    return {
      scope: { ...scope, set: setScope(snapshot) },
      bearer: bearerOf(claim, snapshot.intent.wantedBytes),
      decide: (refusals) => decideClaim({ ...snapshot, turn, refusals }),
      perform(action, { statusAfter: after }: ClaimDecision) {
        const earlier = [
          record?.identity === claim.uid ? record.status : undefined,
          statusOf(claim),
        ];
        const status = after && statusFrom(after.finding, after.answers, earlier, snapshot.nowMs);
        return performOnClaim(action, { claim, status, storedTurn: stored }, ports);
      },
    };
  }

  const patienceMs = (): number => WRITE_PATIENCE_MS;
  const refusals = mayWrite ? {} : CLAIM_OBSERVING;
  const item = { hint, schema: claimRecordSchema, emptyMemory: {} };
  const hasChanged = await look(
    { ...item, mayWrite, refusals, patienceMs, changeOf, observe },
    ports,
  );
  if (hasChanged && setsToTell.size > 0) {
    await ports.queue.send(
      [...setsToTell].map((set) => ({ kind: 'statefulset', namespace, name: set })),
    );
  }
}

function bearerOf(claim: Claim, wantedBytes?: bigint): Bearer {
  return { kind: KIND, object: claim, answers: claimAnswers(claim, wantedBytes) };
}

function setScope({ claim, intent, siblings }: ClaimSnapshot): Scope['set'] {
  const set = intent.membership?.set;
  const hasBusySibling = siblings.some(
    (member) =>
      member.claim.uid !== claim.uid && (isExpanding(member.claim) || awaitsPatch(member)),
  );
  return set && { name: set.name, isShared: hasRequest(set) || hasBusySibling };
}
