// Gives each user action one Idempotency-Key, which a double click or a retry after a network failure sends again.

const DOUBLE_CLICK_WINDOW_MS = 1000;
const latestActions = new Map(); // by URL

/** Return the action that a request belongs to: the latest one for `url` if this repeats it, or else a new one. */
export function getAction(method, url, parameters, form = null) {
  const signature = JSON.stringify([method, [...parameters]]);
  const latest = latestActions.get(url);
  if (latest?.signature === signature && performance.now() < latest.expiresAt) return latest;
  // crypto.randomUUID() is unavailable over plain HTTP.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const action = { key, signature, form, expiresAt: Infinity, isAcknowledged: false };
  latestActions.set(url, action);
  return action;
}

/** Record that the response to `action` arrived. If it navigates away, any further click is still a duplicate. */
export function acknowledgeAction(action, isNavigating = false) {
  action.isAcknowledged = true;
  if (!isNavigating) action.expiresAt = performance.now() + DOUBLE_CLICK_WINDOW_MS;
}

// Editing a form starts a new action, even if its values end up the same.
document.addEventListener("input", ({ target }) => {
  for (const [url, action] of latestActions) {
    if (action.form?.contains(target)) latestActions.delete(url);
  }
});
addEventListener("pageshow", ({ persisted }) => persisted && latestActions.clear());

const actionsByKey = new Map();

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "get") return;
  const action = getAction(detail.verb, detail.path, detail.formData, detail.elt.closest("form"));
  detail.headers["Idempotency-Key"] = action.key;
  actionsByKey.set(action.key, action);
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig } = event.detail;
  const action = actionsByKey.get(requestConfig.headers["Idempotency-Key"]);
  if (!action || xhr.status >= 400) return;
  // A replay asks for a reload or a redirect, which is needed only if the original response was lost.
  if (action.isAcknowledged && xhr.getResponseHeader("Idempotent-Replayed")) event.preventDefault();
  else acknowledgeAction(action, Boolean(xhr.getResponseHeader("HX-Redirect") ?? xhr.getResponseHeader("HX-Refresh")));
});
