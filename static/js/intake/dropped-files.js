// Reads what is dragged from the file manager.

export const hasFiles = (event) => event.dataTransfer.types.includes("Files");

/** Return [path, file] for every file under the FileSystemEntry `entry`, recursively. */
export async function listFiles(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [[entry.fullPath, file]];
  }
  const reader = entry.createReader();
  const entries = [];
  while (true) {
    // readEntries() returns one batch for each call, and an empty batch at the end.
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return entries;
    for (const child of batch) entries.push(...(await listFiles(child)));
  }
}
