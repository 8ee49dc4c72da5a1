// Shows the watermarked report in a modal dialog before its form is signed. The dialog holds the button that signs,
// and the form is inert behind it, so what is signed is what was previewed.

const form = document.querySelector("form[data-preview-url]");

function showError(message) {
  const notice = form.querySelector("[data-preview-error]");
  notice.textContent = message;
  notice.hidden = !message;
  if (message) notice.scrollIntoView({ block: "nearest" });
}

const serializeForm = () => new URLSearchParams(new FormData(form)).toString();

/** Open `dialog` on a preview of the form's values, or show why there is none. */
async function openPreview(dialog) {
  const body = serializeForm();
  const headers = { "HX-Request": "true", "Content-Type": "application/x-www-form-urlencoded" };
  const response = await fetch(form.dataset.previewUrl, { method: "POST", headers, body });
  const text = await response.text();
  if (response.headers.has("HX-Redirect")) {
    showError("You have been signed out. Sign in in another tab, then try again.");
  } else if (!response.ok) {
    const isPlainText = response.headers.get("Content-Type")?.startsWith("text/plain");
    showError(isPlainText ? text : `The preview failed with status ${response.status}. Try again.`);
  } else if (serializeForm() !== body) {
    await openPreview(dialog); // the form was edited, or a pair was added, while the preview was being set
  } else {
    dialog.innerHTML = text;
    dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
    dialog.showModal();
  }
}

form?.addEventListener("submit", async (event) => {
  const dialog = form.querySelector("dialog");
  if (dialog.open && dialog.contains(event.submitter)) return;
  event.preventDefault();
  const progress = form.querySelector("progress");
  if (dialog.open || !progress.hidden) return;
  progress.hidden = false;
  showError("");
  try {
    await openPreview(dialog);
  } catch {
    showError("The server cannot be reached. What you typed is still here.");
  }
  progress.hidden = true;
});
