import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { takeDataDir } from '../../infra/local/serve/data-dir.ts';
import { DurableQueue } from '../../infra/local/serve/durable-queue.ts';
import { DurableTimers } from '../../infra/local/serve/durable-timers.ts';
import { startEmbeddedTable } from '../../infra/local/serve/embedded-table.ts';
import { volumeRecordSchema } from '../../shared/core/ebs/volume-record.ts';
import { decodeHint, hintKey } from '../../shared/core/hint.ts';
import { incidentSchema } from '../../shared/core/incident.ts';
import { setRecordSchema } from '../../shared/reconciler/set-record.ts';
import { ITEM_FORMAT, read } from '../../shared/reconciler/store.ts';
import { sweepRecordSchema } from '../../shared/reconciler/sweep.ts';
import { claimRecordSchema, turnSchema } from '../../shared/reconciler/turns.ts';
import { until } from '../adapters/fixtures.ts';

const SCHEMAS = {
  claim: claimRecordSchema,
  statefulset: setRecordSchema,
  volume: volumeRecordSchema,
  incident: incidentSchema,
  turn: turnSchema,
  sweep: sweepRecordSchema,
};
const FORMATS = Array.from({ length: ITEM_FORMAT }, (_, index) => index + 1);

describe.each(FORMATS)('what format %d stored', (format) => {
  const folder = fileURLToPath(new URL(`../fixtures/format-${format}`, import.meta.url));
  const lines = (name) => readFileSync(join(folder, name), 'utf8').trim().split('\n');
  const items = lines('items.jsonl').map((line) => JSON.parse(line));

  test.each(Object.keys(SCHEMAS))('every %s item opens whole', async (kind) => {
    const ofKind = items.filter(({ key }) => key.split('/')[0] === kind);
    expect(ofKind).not.toEqual([]);
    for (const item of ofKind) {
      const { value } = await read({ table: { get: async () => item } }, item.key, SCHEMAS[kind]);
      expect(value).toMatchObject(JSON.parse(item.body));
    }
  });

  test('every queued or scheduled message opens', () => {
    expect(lines('messages.jsonl').map((line) => hintKey(decodeHint(line).value))).toEqual([
      'claim/prod/data-db-0',
      'statefulset/prod/db',
      'namespace/prod',
      'claim/prod/data-db-0',
    ]);
  });

  test("serve's data directory opens, with its table, its hint and its timer", async () => {
    const dataDir = mkdtempSync(join(tmpdir(), 'headroom-format-'));
    cpSync(join(folder, 'data-dir'), dataDir, { recursive: true });
    const directory = await takeDataDir(dataDir);
    const store = await startEmbeddedTable(join(dataDir, 'table'));
    const queue = new DurableQueue(dataDir, console);
    const timers = new DurableTimers(dataDir, queue.lane('urgent'), console);
    try {
      const looks = [];
      queue.start(async (hint) => looks.push(hintKey(hint)) > 0);
      await until(() => looks.length === 2);
      expect(looks.sort()).toEqual(['claim/prod/data-db-0', 'statefulset/prod/db']);
      expect(await store.table.openKeys()).toEqual(['claim/default/limited']);
      expect((await read(store, 'claim/default/limited', claimRecordSchema)).value).toBeDefined();
      expect(readFileSync(join(folder, 'data-dir/installation.json'), 'utf8')).toContain(
        directory.installation,
      );
    } finally {
      timers.stop();
      await Promise.all([queue.stop(), store.stop(), directory.release()]);
      rmSync(dataDir, { recursive: true });
    }
  });
});
