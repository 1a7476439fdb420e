/** CPU time, so that a busy machine does not count. For hang guards, never for speed targets. */
export async function cpuMsOf(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}
