// Stores unsaved work in this tab's sessionStorage, for as long as the same sign-in lasts.

const PREFIX = "draft:";
const SCOPE_KEY = "draft-scope";

// Identifies the sign-in. It is empty when signed out, and undefined on an error page that could not read the session.
let scope = document.querySelector("meta[name=draft-scope]")?.content;

/** Return the keys of all stored drafts, without PREFIX. */
export const listDraftKeys = () =>
  Object.keys(sessionStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => key.slice(PREFIX.length));

/** Return the draft stored under `key`, or null if there is none or the user is signed out. */
export const readDraft = (key) => (scope ? JSON.parse(sessionStorage.getItem(PREFIX + key)) : null);

/** Delete the draft stored under `key`, if any. */
export const deleteDraft = (key) => sessionStorage.removeItem(PREFIX + key);

/** Store `draft` as JSON under `key`, unless the user is signed out. */
export function writeDraft(key, draft) {
  if (scope) sessionStorage.setItem(PREFIX + key, JSON.stringify(draft));
}

if (scope !== undefined) {
  if (sessionStorage.getItem(SCOPE_KEY) !== scope) listDraftKeys().forEach(deleteDraft);
  sessionStorage.setItem(SCOPE_KEY, scope);

  // A sign-out in one tab ends the sign-in for every tab.
  const channel = new BroadcastChannel(SCOPE_KEY);
  channel.postMessage(scope);
  channel.addEventListener("message", ({ data: currentScope }) => {
    if (currentScope === scope) return;
    listDraftKeys().forEach(deleteDraft);
    scope = "";
  });
}
