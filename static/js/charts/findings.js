// Applies key presses to a tooth's finding, which is { status, surfaces, marks, confirmed, fillings?, make? }.
// `fillings` lists separate restorations as { surfaces, materials }; surface and material keys edit the last one.
// `keyMap` comes from build_key_bindings on the server. A mark without a letter has its own name as its key.

export const NO_INFORMATION = { status: "no information", surfaces: "", marks: [], confirmed: true };
export const NEW_FILLING_KEY = "+";

// A mark that the tooth's status does not allow gives it the first of these statuses that does.
const IMPLIED_STATUSES = ["present", "restored", "unerupted", "extracted"];

/** Return `selectedItems` with `toggledItem` added or removed, in the order of `allItems`. */
function toggleItem(allItems, selectedItems, toggledItem) {
  return allItems.filter((item) => {
    const wasSelected = selectedItems.includes(item);
    return item === toggledItem ? !wasSelected : wasSelected;
  });
}

const getMark = (key, keyMap) => keyMap.marks[key] ?? keyMap.uncodedMarks.find((mark) => mark === key);
const listFillingMaterials = (fillings = []) => fillings.flatMap(({ materials }) => materials);

/** Return a confirmed copy of `finding` with `status` and `marks`, without anything that is invalid for them. */
function changeStatus(finding, status, keyMap, marks = finding.marks) {
  const isRestored = status === "restored";
  const allowedMarks = keyMap.allowed[status].filter((mark) => marks.includes(mark));
  return {
    status,
    surfaces: isRestored ? finding.surfaces : "",
    marks: allowedMarks,
    confirmed: true,
    fillings: isRestored ? finding.fillings : undefined,
    make: allowedMarks.includes("implant") ? finding.make : undefined,
  };
}

/** Return `finding` with `fillings`, and with the surfaces and materials that they add up to. */
function setFillings(finding, fillings, keyMap) {
  const previousMaterials = listFillingMaterials(finding.fillings);
  const otherMarks = finding.marks.filter((mark) => !previousMaterials.includes(mark));
  const marks = [...otherMarks, ...listFillingMaterials(fillings)];
  const isRestoredSurface = (surface) => fillings.some(({ surfaces }) => surfaces.includes(surface));
  const surfaces = Object.keys(keyMap.surfaces).filter(isRestoredSurface).join("");
  return { ...changeStatus(finding, "restored", keyMap, marks), surfaces, fillings };
}

function updateLastFilling(finding, changes, keyMap) {
  return setFillings(finding, finding.fillings.with(-1, { ...finding.fillings.at(-1), ...changes }), keyMap);
}

/** Return `finding` with an empty filling after those that it has. The material of a crown is not a filling's. */
function addFilling(finding, keyMap) {
  const isCovered = finding.marks.includes("crown") || finding.marks.includes("veneer");
  const materials = isCovered ? [] : finding.marks.filter((mark) => keyMap.materials.includes(mark));
  const fillings = finding.fillings ?? [{ surfaces: finding.surfaces, materials }];
  const completeFillings = fillings.filter(({ surfaces }) => surfaces);
  return setFillings(finding, [...completeFillings, { surfaces: "", materials: [] }], keyMap);
}

function toggleMark(finding, mark, keyMap) {
  const lastFilling = finding.fillings?.at(-1);
  if (lastFilling && keyMap.materials.includes(mark)) {
    return updateLastFilling(finding, { materials: toggleItem(keyMap.materials, lastFilling.materials, mark) }, keyMap);
  }
  const status = [finding.status, ...IMPLIED_STATUSES].find((candidate) => keyMap.allowed[candidate].includes(mark));
  // An extraction clears all marks, including the materials that remain valid for a pontic.
  const marks = status === "extracted" && finding.status !== status ? [] : finding.marks;
  return changeStatus(finding, status, keyMap, toggleItem(keyMap.allowed[status], marks, mark));
}

/** Return the finding that results from pressing `key`, or null if `key` is not in `keyMap`. */
export function applyKey(finding, key, keyMap) {
  if (key in keyMap.statuses) {
    const status = keyMap.statuses[key];
    const isNewExtraction = status === "extracted" && finding.status !== status;
    return isNewExtraction ? { ...NO_INFORMATION, status } : changeStatus(finding, status, keyMap);
  }
  if (key in keyMap.surfaces) {
    const lastFilling = finding.fillings?.at(-1);
    const surfaces = toggleItem(Object.keys(keyMap.surfaces), (lastFilling ?? finding).surfaces, key).join("");
    if (lastFilling) return updateLastFilling(finding, { surfaces }, keyMap);
    return { ...changeStatus(finding, "restored", keyMap), surfaces };
  }
  if (key === NEW_FILLING_KEY) return addFilling(finding, keyMap);
  const mark = getMark(key, keyMap);
  return mark ? toggleMark(finding, mark, keyMap) : null;
}

/** Return whether `finding`, or its last filling, has the status, surface or mark that `key` stands for. */
export function isKeyActive(finding, key, keyMap) {
  const lastFilling = finding.fillings?.at(-1);
  if (key in keyMap.surfaces) return (lastFilling ?? finding).surfaces.includes(key);
  const mark = getMark(key, keyMap);
  const marks = lastFilling && keyMap.materials.includes(mark) ? lastFilling.materials : finding.marks;
  return finding.status === keyMap.statuses[key] || marks.includes(mark);
}

/** Return the code of `finding`, such as "MOD-S", as format_code does on the server. */
export function formatCode(finding, note, keyMap) {
  const markKeys = Object.keys(keyMap.marks).filter((key) => finding.marks.includes(keyMap.marks[key]));
  const code = [finding.surfaces || keyMap.codes[finding.status], markKeys.join("")].filter(Boolean).join("-");
  const hasUncodedDetail = note || finding.make || finding.fillings || markKeys.length < finding.marks.length;
  return `${code}${hasUncodedDetail ? "*" : ""}${finding.confirmed ? "" : "?"}`;
}

/** Return the display text of `finding` and its `note`, as describe_tooth does on the server. */
export function formatDescription(finding, note, keyMap) {
  const hasDefect = finding.marks.some((mark) => keyMap.defects.includes(mark));
  const label = finding.status === "sound" && hasDefect ? "unrestored" : keyMap.labels[finding.status];
  const formatFilling = ({ surfaces, materials }) => [surfaces || "…", ...materials].join(" ");
  const extent = finding.fillings?.map(formatFilling).join(" + ") ?? finding.surfaces;
  const fillingMaterials = listFillingMaterials(finding.fillings);
  const markTexts = finding.marks
    .filter((mark) => !fillingMaterials.includes(mark))
    .map((mark) => (mark === "implant" && finding.make ? `${mark} (${finding.make})` : mark));
  const description = [`${label} ${extent}`.trim(), ...markTexts].join(", ");
  return `${description}${finding.confirmed ? "" : " (proposed)"}${note ? `; note: ${note}` : ""}`;
}
