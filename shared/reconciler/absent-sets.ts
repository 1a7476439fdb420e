import { z } from 'zod';
import { notRestored } from '../core/findings/set.ts';
import { hintKey, type ObjectHint } from '../core/hint.ts';
import { alertsOf } from '../core/incident.ts';
import { anyObjectSchema } from '../core/kubernetes/meta.ts';
import { hintOfKey, type Tracked } from '../core/record.ts';
import { absenceFinding, absencePagesAtMs, owedSet } from '../core/set/absence.ts';
import type { SetMemory } from '../core/set/snapshot.ts';
import { errorText } from '../core/text.ts';
import { ignoreLostRace } from './attempt.ts';
import { join, leave } from './incidents.ts';
import { getOne } from './reading.ts';
import type { ReportPorts } from './report.ts';
import { scopeOfSet, setRecordSchema } from './set-record.ts';
import { read, write, type Stored } from './store.ts';
import { tried } from './tried.ts';

const SEEN_KEY = 'recreations';
const seenSchema = z.object({ uids: z.array(z.string()) });

/**
 * Raises and resolves RestoreFailed where a reconcile could not get as far as its report. It needs
 * only the table and the notifier. The incident is the one that the reconcile would raise.
 */
export async function reportAbsence(
  ports: ReportPorts,
  hint: ObjectHint,
  stored: Stored<Tracked<SetMemory>>,
  cause: string,
): Promise<void> {
  const record = stored.value;
  const scope = scopeOfSet(hint, ports.settings);
  const [page] = alertsOf([notRestored(hint, cause)], scope);
  if (record === undefined || page === undefined) return;
  const others = record.incidentKeys.filter((key) => key !== page.incidentKey);
  const isFiring = others.length < record.incidentKeys.length;
  const owed = owedSet(record.memory);
  const isOverdue = owed !== undefined && ports.clock.nowMs() >= absencePagesAtMs(owed);
  if (!isOverdue && !isFiring) return;

  const ref = { kind: 'StatefulSet', namespace: hint.namespace, name: hint.name } as const;
  const live = owed && (await tried(getOne(ports.cluster, ref, anyObjectSchema)));
  const finding = live && absenceFinding(hint, owed, live, cause);
  const [alert] = alertsOf(finding ? [finding] : [], scope);
  if (alert) {
    await write(ports, stored, { ...record, incidentKeys: [...others, alert.incidentKey] }, true);
    await join(ports, stored.key, alert);
  } else if (isFiring) {
    await leave(ports, stored.key, page.incidentKey, 'The StatefulSet needs no restoring now.');
    await write(ports, stored, { ...record, incidentKeys: others }, true);
  }
}

/** The sweep's check, for a reconcile that hangs, crashes or never starts. It never throws. */
export async function checkAbsentSets(ports: ReportPorts, keys: readonly string[]): Promise<void> {
  const logFailure = (error: unknown): void => {
    ports.log.warn('Could not check for an absent StatefulSet', { cause: errorText(error) });
  };
  const sets: { hint: ObjectHint; stored: Stored<Tracked<SetMemory>>; uid?: string }[] = [];
  for (const hint of keys.map(hintOfKey)) {
    if (hint?.kind !== 'statefulset') continue;
    const stored = await read(ports, hintKey(hint), setRecordSchema).catch(logFailure);
    if (stored?.value) sets.push({ hint, stored, uid: owedSet(stored.value.memory)?.uid });
  }

  // After downtime, the reconcile that this sweep queues gets its chance before anyone is paged.
  const uids = sets.flatMap(({ uid }) => uid ?? []);
  const seen = (await seenByLastSweep(ports, uids).catch(logFailure)) ?? uids;
  const cause =
    'no reconcile of it has finished; see the log of the reconcile function, or of serve';
  await Promise.all(
    sets
      .filter(({ uid }) => uid === undefined || seen.includes(uid))
      .map(({ hint, stored }) =>
        reportAbsence(ports, hint, stored, cause).catch(ignoreLostRace).catch(logFailure),
      ),
  );
}

async function seenByLastSweep(ports: ReportPorts, uids: string[]): Promise<string[]> {
  if (uids.length === 0) return [];
  const stored = await read(ports, SEEN_KEY, seenSchema);
  await write(ports, stored, { uids: uids.toSorted() }, false).catch(ignoreLostRace);
  return stored.value?.uids ?? [];
}
