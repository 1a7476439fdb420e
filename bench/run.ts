import { availableParallelism } from 'node:os';

const BENCHES: Record<string, () => Promise<void>> = {
  bundles: async () => (await import('./bundles.ts')).benchBundles(),
  cli: async () => (await import('./cli.ts')).benchCli(),
  autogrow: async () => (await import('./autogrow/bench.ts')).benchAutogrow(),
  statefulset: async () => (await import('./scale/statefulset.ts')).benchStatefulSet(),
  sweep: async () => (await import('./scale/sweep.ts')).benchSweep(),
  throttling: async () => (await import('./scale/throttling.ts')).benchThrottling(),
  'hand-over': async () => (await import('./hand-over.ts')).benchHandOver(),
  serve: async () => (await import('./scale/serve.ts')).benchServe(),
};

// A bench must never reach the AWS account or the cluster of whoever runs it.
Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_SESSION_TOKEN: '',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_EC2_METADATA_DISABLED: 'true',
  KUBECONFIG: '/dev/null',
});
delete process.env['AWS_PROFILE'];

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(BENCHES, name));
if (unknown !== undefined) {
  console.error(`There is no bench ${unknown}; there are ${Object.keys(BENCHES).join(', ')}.`);
  process.exit(2);
}

console.log(`Node ${process.version} on ${availableParallelism()} cores`);
for (const [name, run] of Object.entries(BENCHES)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  console.log(`\n== ${name}`);
  await run();
}
