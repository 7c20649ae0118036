// Listening to a meeting. Each connection goes on from the last entry heard, so none is lost or repeated.

const RETRY_MS = 1000;

export function listen(id, signal, { onEntries, onNow, onLost }) {
  let after = 0;
  let source = null;
  let retry;
  let over = false;

  function hangUp() {
    clearTimeout(retry);
    source?.close();
  }

  // A browser has six connections to a server, so a tab that is out of sight gives its one up.
  function connect() {
    hangUp();
    if (over || document.hidden || signal.aborted) return;
    source = new EventSource(`/api/meetings/${id}/events?after=${after}`);
    source.addEventListener("entries", ({ data }) => {
      const entries = JSON.parse(data);
      after = entries.at(-1).at;
      onEntries(entries);
    });
    source.addEventListener("now", ({ data }) => {
      const now = JSON.parse(data);
      over = now.status === "finished";
      if (over) hangUp();
      onNow(now);
    });
    source.addEventListener("error", () => {
      hangUp();
      retry = setTimeout(connect, RETRY_MS);
      onLost();
    });
  }

  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", hangUp);
  connect();
}
