// Adds the files and directories that are dropped on a .drop-zone to its file input, which the form sends later.

import { showErrorNotice } from "../page.js";
import { hasFiles, listFiles } from "./dropped-files.js";

function highlightZone(zone) {
  for (const element of document.querySelectorAll(".drop-zone")) element.classList.toggle("over", element === zone);
}

function appendFiles(input, files) {
  const transfer = new DataTransfer();
  for (const file of [...input.files, ...files]) transfer.items.add(file);
  input.files = transfer.files;
}

// The whole document cancels drops, because the browser would navigate to a file dropped outside a zone.
document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  const zone = event.target.closest(".drop-zone");
  event.dataTransfer.dropEffect = zone ? "copy" : "none";
  highlightZone(zone);
});
document.addEventListener("dragleave", () => highlightZone(null));
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  highlightZone(null);
  const input = event.target.closest(".drop-zone")?.querySelector("input[type=file]");
  if (!input) return;
  for (const item of [...event.dataTransfer.items].filter(({ kind }) => kind === "file")) {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) {
      listFiles(entry).then(
        (entries) => appendFiles(input, entries.map(([, file]) => file)),
        () => showErrorNotice(`The folder ${entry.name} could not be read.`),
      );
    } else {
      appendFiles(input, [item.getAsFile()]);
    }
  }
});
