// A worker that waits for changes on behalf of every tab. A browser opens only six connections to
// a host, so the tabs could not each hold their own.

/** Longer than the board holds the request. */
const TIMEOUT_MS = 35_000;
const DELAY_AFTER_A_REPLY_MS = 100;
const DELAY_AFTER_A_FAILURE_MS = 1000;

const tabs = new BroadcastChannel('relay');

/**
 * Waits until the board has moved past a revision, or has held the request for long enough.
 * @param {number} revision
 * @returns {Promise<{data?: {revision: number}} | null>} Null if the board does not answer.
 */
async function waitForAChange(revision) {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(`/api/changes?after=${revision}`, { signal });
    return await response.json();
  } catch {
    return null;
  }
}

async function watch() {
  let revision = 0;
  while (true) {
    const reply = await waitForAChange(revision);
    const latest = reply?.data?.revision;
    // A refusal counts as a change too: the tabs then find out that the sign-in has ended.
    if (latest !== revision) tabs.postMessage(reply ? 'changed' : 'offline');
    revision = latest ?? 0;
    const delay = latest ? DELAY_AFTER_A_REPLY_MS : DELAY_AFTER_A_FAILURE_MS;
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

watch();
