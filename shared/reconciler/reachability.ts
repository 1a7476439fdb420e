import { decideReachability, reachabilitySchema } from '../core/reachability.ts';
import { recordSchema } from '../core/record.ts';
import { errorText } from '../core/text.ts';
import { refusalIn } from './attempt.ts';
import { report, type ReportPorts } from './report.ts';
import { read } from './store.ts';

const KEY = 'reachability';
const schema = recordSchema(reachabilitySchema);

/** Pages while sweeps keep failing. For `serve`: the deployed stack has an alarm for this. */
export async function reportReachability(ports: ReportPorts, sweep: Promise<void>): Promise<void> {
  const failure = await sweep.then(
    () => undefined,
    // The sweep pages for a missing permission itself.
    (error: unknown) => (refusalIn(error)?.kind === 'missingRight' ? undefined : errorText(error)),
  );
  const { cluster } = ports.settings;
  const stored = await read(ports, KEY, schema);
  const decision = decideReachability(failure, stored.value?.memory ?? {}, ports.clock.nowMs());
  const subject = { kind: 'Cluster', namespace: '', name: cluster } as const;
  await report(ports, { stored, decision, scope: { cluster, subject, identity: KEY } });
}
