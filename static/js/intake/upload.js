// Uploads dropped or chosen files, with a progress bar for each request. The files of one directory are sent in one
// request, and so are loose DICOM files, because they may be the frames of one cine run.

import { createElement } from "../elements.js";
import { csrfToken, getErrorMessage, showErrorNotice } from "../page.js";
import { hasFiles, listFiles } from "./dropped-files.js";
import { addFailedUpload, removeFailedUpload } from "./failed-uploads.js";

const MAX_CONCURRENT_UPLOADS = 2;
const BYTES_PER_GB = 2 ** 30;
const DICOM_PREAMBLE_BYTES = 128;
const DICOM_SIGNATURE = "DICM";
const METADATA_FIELDS = ["supplier", "taken_on", "modality"];

const form = document.querySelector("[data-upload]");
const dropZone = form.querySelector(".drop-zone");
const uploadQueue = [];
let activeUploadCount = 0;

/** Move the upload in `row` to the list of files that were not added. */
function showUploadError(row, message) {
  row.remove();
  addFailedUpload(row.querySelector(".name").textContent, message);
}

/** Return an error message if `files` exceed the server's limits for one request, or else null. */
function validateUpload(files) {
  const { mostBytes: maxBytes, mostFiles: maxFileCount } = form.dataset;
  if (files.length > maxFileCount) return `More than ${maxFileCount} files in one folder. Add it as a zip.`;
  const totalBytes = files.reduce((sum, file) => sum + file.size, 0);
  if (totalBytes > maxBytes) return `Larger than the limit of ${maxBytes / BYTES_PER_GB} GB.`;
  return null;
}

/** Queue one request for `files`, which are loose files or the contents of `directory`. */
function enqueueUpload(files, directory = "") {
  const name = directory || files.length > 1 ? `${directory || "DICOM"} (${files.length} files)` : files[0].name;
  const progressBar = createElement("progress", { value: 0, ariaLabel: `Sending ${name}` });
  const row = createElement("li", {}, createElement("bdi", { className: "name", textContent: name }), progressBar);
  form.querySelector(".uploads").append(row);
  removeFailedUpload(name);

  const errorMessage = validateUpload(files);
  if (errorMessage) {
    showUploadError(row, errorMessage);
    return;
  }
  const body = new FormData();
  for (const fieldName of METADATA_FIELDS) body.append(fieldName, form.elements[fieldName].value);
  body.append("folder", directory);
  for (const file of files) body.append("uploads", file);
  uploadQueue.push({ body, row, progressBar });
  startNextUpload();
}

function startNextUpload() {
  if (activeUploadCount >= MAX_CONCURRENT_UPLOADS || !uploadQueue.length) return;
  const { body, row, progressBar } = uploadQueue.shift();
  const xhr = new XMLHttpRequest(); // fetch() reports no upload progress
  activeUploadCount += 1;
  xhr.upload.addEventListener("progress", ({ loaded, total }) => (progressBar.value = loaded / total));
  xhr.upload.addEventListener("load", () => progressBar.removeAttribute("value"));
  xhr.addEventListener("loadend", () => {
    if (xhr.status === 200) {
      row.innerHTML = xhr.responseText;
      for (const { dataset } of row.querySelectorAll("[data-failed-name]")) {
        addFailedUpload(dataset.failedName, dataset.failure);
      }
    } else if (xhr.getResponseHeader("HX-Redirect")) {
      showUploadError(row, "Not added: you have been signed out.");
    } else {
      const defaultMessage = "The server did not confirm it. Add it again; nothing is ever added twice.";
      showUploadError(row, getErrorMessage(xhr) || defaultMessage);
    }
    document.body.dispatchEvent(new Event("radiographs-changed"));
    activeUploadCount -= 1;
    startNextUpload();
  });
  xhr.open("POST", form.action);
  xhr.setRequestHeader("X-CSRFToken", csrfToken);
  xhr.setRequestHeader("HX-Request", "true");
  xhr.send(body);
}

/** Return whether `file` has the DICOM signature. The upload of a file that cannot be read reports the error. */
async function isDicom(file) {
  const signature = file.slice(DICOM_PREAMBLE_BYTES, DICOM_PREAMBLE_BYTES + DICOM_SIGNATURE.length);
  return (await signature.text().catch(() => "")) === DICOM_SIGNATURE;
}

/** Queue one request for the DICOM files among `files`, if they fit in one, and one for each other file. */
async function enqueueLooseFiles(files) {
  const dicomFlags = await Promise.all(files.map(isDicom));
  const dicomFiles = files.filter((_, index) => dicomFlags[index]);
  const batch = validateUpload(dicomFiles) ? [] : dicomFiles;
  if (batch.length) enqueueUpload(batch);
  for (const file of files) if (!batch.includes(file)) enqueueUpload([file]);
}

/** Queue `entries`, an array of [path, file], grouped by directory. */
function enqueueEntries(entries) {
  const looseFiles = [];
  const filesByDirectory = new Map();
  for (const [path, file] of entries) {
    const directory = path.split("/").filter(Boolean).slice(0, -1).join("/");
    if (!directory) looseFiles.push(file);
    else if (filesByDirectory.has(directory)) filesByDirectory.get(directory).push(file);
    else filesByDirectory.set(directory, [file]);
  }
  for (const [directory, files] of filesByDirectory) enqueueUpload(files, directory);
  enqueueLooseFiles(looseFiles);
}

form.addEventListener("submit", (event) => event.preventDefault());
for (const button of form.querySelectorAll("[data-choose]")) {
  const input = form.elements[button.dataset.choose];
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    enqueueEntries([...input.files].map((file) => [file.webkitRelativePath, file]));
    input.value = "";
  });
}

// The whole document accepts drops, because the browser would navigate to a file dropped outside the drop zone.
document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  dropZone.classList.add("over");
});
document.addEventListener("dragleave", () => dropZone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  dropZone.classList.remove("over");
  dropZone.scrollIntoView({ block: "nearest" });
  const fileItems = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const looseFiles = [];
  for (const item of fileItems) {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) {
      listFiles(entry).then(enqueueEntries, () => showErrorNotice(`The folder ${entry.name} could not be read.`));
    } else {
      looseFiles.push(item.getAsFile());
    }
  }
  enqueueLooseFiles(looseFiles);
});
addEventListener("beforeunload", (event) => {
  if (activeUploadCount > 0) event.preventDefault();
});
