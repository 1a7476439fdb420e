import { seenAbsent } from '../../shared/core/findings/set.ts';
import { hintKey } from '../../shared/core/hint.ts';
import { absencePagesAtMs, owedSet } from '../../shared/core/set/absence.ts';
import { possibleSetNames } from '../../shared/core/set/membership.ts';
import type { AbsentSet } from '../../shared/core/set/traces.ts';
import type { Reader } from '../../shared/reconciler/reading.ts';
import { setRecordSchema } from '../../shared/reconciler/set-record.ts';
import { read } from '../../shared/reconciler/store.ts';
import { findAbsentSets } from '../reading/absent-sets.ts';
import type { Inventory, Survey } from '../reading/inventory.ts';
import type { Records } from '../records.ts';
import type { Diagnosis } from './check.ts';

export async function statefulSets(
  cluster: Reader,
  survey: Survey,
  hidden: Inventory['hidden'],
  records: Records | undefined,
  nowMs: number,
): Promise<Diagnosis[]> {
  if (hidden.has('StatefulSet')) {
    return [{ result: 'skipped', message: 'You may not list StatefulSets.' }];
  }
  const { sets: seen, doubt } = await findAbsentSets(cluster, survey, nowMs);
  // The check of the table says why it cannot be read.
  const recorded = records ? await owedByTable(records, survey, nowMs).catch(() => []) : [];
  const sets = new Map([...recorded, ...seen].map((set) => [`${set.namespace}/${set.name}`, set]));

  const diagnoses = [...sets].map(([label, { finding, mayBeOurs }]): Diagnosis => {
    const isOwed = recorded.some(({ namespace, name }) => `${namespace}/${name}` === label);
    const isProblem = isOwed || (mayBeOurs && finding.reason === 'RestoreFailed');
    const message = `${label}: ${finding.message}`;
    return { result: isProblem ? 'problem' : 'warning', message, fix: finding.nextStep };
  });
  if (doubt !== undefined) return [...diagnoses, { result: 'skipped', message: doubt }];
  return sets.size > 0
    ? diagnoses
    : [{ result: 'ok', message: 'No StatefulSet is waiting to be restored.' }];
}

/** The table also knows of a StatefulSet that has no pods, long after its Event has expired. */
async function owedByTable(records: Records, survey: Survey, nowMs: number): Promise<AbsentSet[]> {
  const candidates = new Map(
    survey.glances
      .filter(({ intent }) => intent.membership === undefined)
      .flatMap(({ claim: { namespace, name: claimName } }) =>
        possibleSetNames(claimName).map((name) => ({ namespace, name })),
      )
      .map((named) => [hintKey({ kind: 'statefulset', ...named }), named]),
  );
  for (const set of survey.sets) candidates.delete(hintKey({ kind: 'statefulset', ...set }));

  const owed: AbsentSet[] = [];
  for (const [key, named] of candidates) {
    const saved = owedSet((await read(records, key, setRecordSchema)).value?.memory ?? {});
    if (saved && nowMs >= absencePagesAtMs(saved)) {
      owed.push({ ...named, finding: seenAbsent(named, 0), mayBeOurs: true });
    }
  }
  return owed;
}
