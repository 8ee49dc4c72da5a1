// HTTP requests of the light box. A failure is thrown as an Error whose message can be shown to the user.

import { acknowledgeAction, getAction } from "../idempotency.js";
import { csrfToken, showErrorNotice } from "../page.js";

/** The request may or may not have been executed, and can be retried. */
export class TransientError extends Error {}

/** The server had already executed the request, so there is no response to process. */
class DuplicateRequestError extends Error {}

/**
 * Call fetch() and return its response, or throw if the request failed.
 * The HX-Request header makes the server return an error as plain text instead of an HTML page.
 */
export async function fetchOrThrow(url, { headers, ...options }) {
  const allHeaders = { "HX-Request": "true", "X-CSRFToken": csrfToken, ...headers };
  const response = await fetch(url, { ...options, headers: allHeaders }).catch(() => {
    throw new TransientError("The server cannot be reached. Try again.");
  });
  if (response.headers.has("HX-Redirect")) throw new Error("You were signed out. Sign in again, then retry.");
  if (response.ok) return response;
  const isPlainText = response.headers.get("Content-Type")?.startsWith("text/plain");
  const message = isPlainText ? await response.text() : "Something went wrong on the server. Try again.";
  throw response.status >= 500 ? new TransientError(message) : new Error(message);
}

/** Send `fields` as a form body, with an Idempotency-Key unless `method` is GET, and return the response. */
export async function sendRequest(url, method = "GET", fields = {}) {
  if (method === "GET") return fetchOrThrow(url, { method });
  const body = new URLSearchParams(fields);
  const action = getAction(method, url, body);
  const response = await fetchOrThrow(url, { method, body, headers: { "Idempotency-Key": action.key } });
  if (response.headers.has("Idempotent-Replayed")) {
    if (!action.isAcknowledged) location.reload(); // the original response was lost
    throw new DuplicateRequestError();
  }
  acknowledgeAction(action);
  return response;
}

/** Return a wrapper of the async function `callback` that shows its errors as notices. */
export function wrapWithErrorNotice(callback) {
  return async (...args) => {
    try {
      await callback(...args);
    } catch (error) {
      if (!(error instanceof DuplicateRequestError)) showErrorNotice(error.message);
    }
  };
}
