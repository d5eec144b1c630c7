// A worker that waits for changes on behalf of every tab. A browser opens only six connections to
// a host, so the tabs could not each hold their own.

const tabs = new BroadcastChannel('relay');

async function watch() {
  for (let revision = 0; ; ) {
    const reply = await fetch(`/api/changes?after=${revision}`, { signal: AbortSignal.timeout(35_000) })
      .then((response) => response.json())
      .catch(() => null);
    if (reply?.data?.revision !== revision) tabs.postMessage(reply ? 'changed' : 'offline');
    revision = reply?.data?.revision ?? 0;
    await new Promise((resolve) => setTimeout(resolve, revision ? 100 : 1000));
  }
}

watch();
