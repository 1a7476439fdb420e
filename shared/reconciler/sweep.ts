import { growsByUsage } from '../core/claim/autogrow.ts';
import { needsLook } from '../core/claim/needs.ts';
import type { Glance } from '../core/claim/snapshot.ts';
import type { Decision } from '../core/decision.ts';
import { refused } from '../core/findings/request.ts';
import { hintKey, type Hint } from '../core/hint.ts';
import { INCIDENT_PREFIX } from '../core/incident.ts';
import { claimSchema } from '../core/kubernetes/claim.ts';
import { statefulSetSchema } from '../core/kubernetes/statefulset.ts';
import { storageClassSchema } from '../core/kubernetes/storage.ts';
import { fail, ok, parseWith, type Parsed } from '../core/parsed.ts';
import { hintOfKey, recordSchema } from '../core/record.ts';
import { policyOfSet, setNeedsLook } from '../core/set/decide.ts';
import { coversNamespace } from '../core/settings.ts';
import * as survey from '../core/survey.ts';
import { errorText } from '../core/text.ts';
import { SECOND_MS } from '../core/time.ts';
import type { UsageReport } from '../core/usage/series.ts';
import { ClusterRefusal, type Page } from '../ports.ts';
import { checkAbsentSets } from './absent-sets.ts';
import { ignoreLostRace, refusalIn } from './attempt.ts';
import { audit } from './incidents.ts';
import { renewLease } from './lease.ts';
import { listAll } from './reading.ts';
import { report, type ReportPorts } from './report.ts';
import { read } from './store.ts';

export type SweepPorts = ReportPorts;

const SWEEP_KEY = 'sweep';
const RESERVE_MS = 12 * SECOND_MS;

export const sweepRecordSchema = recordSchema(survey.sweepMemorySchema);

/** Queues a hint for everything that is not settled. With every event lost, this alone is enough. */
export async function sweep(ports: SweepPorts, remainingMs: () => number): Promise<void> {
  const { settings, metrics, log } = ports;
  const [stored, keys] = await Promise.all([
    read(ports, SWEEP_KEY, sweepRecordSchema),
    ports.table.openKeys(),
  ]);
  const openKeys = new Set(keys);
  const hasTime = (): boolean => remainingMs() > RESERVE_MS;
  const memory = stored.value?.memory ?? {};
  const subject = { kind: 'Cluster', namespace: '', name: settings.cluster } as const;
  const scope = { cluster: settings.cluster, subject, identity: SWEEP_KEY };

  // Beside the rest, so that a cluster which does not answer cannot delay this page.
  const checkingSets = checkAbsentSets(ports, keys);
  try {
    const decision = await sweepCluster(ports, openKeys, memory, hasTime);
    await report(ports, { stored, decision, scope }).catch(ignoreLostRace);
  } catch (error) {
    const refusal = refusalIn(error);
    if (refusal?.kind === 'missingRight') {
      const findings = [refused('list what we look after', refusal, '')];
      await report(ports, { stored, decision: { findings, memory }, scope }).catch(ignoreLostRace);
    }
    throw error;
  } finally {
    await checkingSets;
  }
  metrics.record({ name: 'Sweeps' });

  for (const key of keys.filter((each) => each.startsWith(INCIDENT_PREFIX))) {
    if (!hasTime()) break;
    await audit(ports, key).catch((error: unknown) => {
      log.error('An incident could not be checked', { key, cause: errorText(error) });
    });
  }
}

async function sweepCluster(
  ports: SweepPorts,
  openKeys: ReadonlySet<string>,
  memory: survey.SweepMemory,
  hasTime: () => boolean,
): Promise<Decision<never, survey.SweepMemory>> {
  const { cluster, settings, clock } = ports;
  const queued = new Set<string>();
  const send = async (hints: readonly Hint[]): Promise<void> => {
    const fresh = hints.filter((hint) => !queued.has(hintKey(hint)));
    for (const hint of fresh) queued.add(hintKey(hint));
    if (fresh.length > 0) await ports.queue.send(fresh);
  };
  const open = [...openKeys].flatMap((key) => hintOfKey(key) ?? []);

  // First, since one of them may be between its delete and its create, and in no list.
  await send(open.filter(({ kind }) => kind === 'statefulset'));
  const [classes, allSets, outrankedBy] = await Promise.all([
    listAll(cluster, 'StorageClass', storageClassSchema),
    listAll(cluster, 'StatefulSet', statefulSetSchema),
    renewLease(ports),
  ]);
  if (outrankedBy !== undefined) {
    ports.log.warn('Another installation holds the Lease, so this one only observes', {
      holder: outrankedBy,
    });
  }
  const sets = allSets.filter(({ namespace }) => coversNamespace(settings, namespace));
  await send(
    sets
      .filter((set) => setNeedsLook({ set, policy: policyOfSet(set, classes) }))
      .map(({ namespace, name }) => ({ kind: 'statefulset', namespace, name })),
  );

  const claims = claimSifter(ports, survey.surveyor(classes, sets), openKeys);
  let page = await firstPage(ports, memory.resumeFrom);
  for (;;) {
    // The server prepares the next page while this one is sifted.
    const from = hasTime() ? page.next : undefined;
    const [next] = await Promise.all([
      from === undefined ? undefined : cluster.list('PersistentVolumeClaim', { from }),
      claims.sift(page).then(send),
    ]);
    if (next === undefined) break;
    page = next;
  }
  // What is open and was in no list has vanished.
  if (page.next === undefined) await send(open);

  const troubles = { ...claims.gaps, outrankedBy };
  const lasting = survey.lastingTroubles(troubles, memory, settings, clock.nowMs());
  return { ...lasting, memory: { ...lasting.memory, resumeFrom: page.next } };
}

async function firstPage({ cluster }: SweepPorts, from: string | undefined): Promise<Page> {
  try {
    return await cluster.list('PersistentVolumeClaim', { from });
  } catch (error) {
    if (from === undefined || !(error instanceof ClusterRefusal)) throw error;
    return cluster.list('PersistentVolumeClaim');
  }
}

function claimSifter(
  ports: SweepPorts,
  glanceAt: ReturnType<typeof survey.surveyor>,
  openKeys: ReadonlySet<string>,
): { sift(page: Page): Promise<Hint[]>; gaps: survey.Troubles } {
  const { settings, clock, log } = ports;
  const gaps: survey.Troubles = { withoutInodes: [] };
  let figures: Promise<Parsed<UsageReport>> | undefined;

  async function withFigures(glance: Glance): Promise<Glance> {
    const report = await (figures ??= readFigures(ports));
    if (!report.ok) gaps.totalGap = report.problem;
    const judged = report.ok ? survey.withUsage(glance, report.value, clock.nowMs()) : glance;
    if (judged.usage?.kind === 'known' && judged.usage.inodes === undefined) {
      gaps.withoutInodes.push(`${glance.claim.namespace}/${glance.claim.name}`);
    }
    return judged;
  }

  async function sift({ items }: Page): Promise<Hint[]> {
    const hints: Hint[] = [];
    for (const raw of items) {
      const claim = parseWith(claimSchema, raw);
      if (!claim.ok) log.warn('Skipped a claim that cannot be read', { cause: claim.problem });
      if (!claim.ok || !coversNamespace(settings, claim.value.namespace)) continue;

      let glance = glanceAt(claim.value);
      if (growsByUsage(glance.claim, glance.intent)) glance = await withFigures(glance);
      const hint: Hint = {
        kind: 'claim',
        namespace: claim.value.namespace,
        name: claim.value.name,
      };
      const isDue = needsLook(glance) || survey.hasGapToCheck(glance, settings, clock.nowMs());
      if (isDue || openKeys.has(hintKey(hint))) hints.push(hint);
    }
    return hints;
  }
  return { sift, gaps };
}

async function readFigures({ usage, log }: SweepPorts): Promise<Parsed<UsageReport>> {
  if (usage === undefined) return fail('no Prometheus is configured');
  try {
    const figures = await usage.read(0);
    return figures.size > 0 ? ok(figures) : fail('Prometheus has no volume figures');
  } catch (error) {
    log.warn('Prometheus could not be read', { cause: errorText(error) });
    return fail(errorText(error));
  }
}
