// Edits the outlines of the films on a scanned sheet. A film is four [x, y] corners in page pixels, clockwise from the
// top left. The films are kept as JSON in the hidden field `films`.

import { createSvgElement, setAttributes } from "../elements.js";
import { ARROW_DIRECTIONS, clamp, createRectangle } from "../geometry.js";

const CORNER_NAMES = ["top left", "top right", "bottom right", "bottom left"];
const ALL_CORNERS = [0, 1, 2, 3];
const SAME_X_CORNER = [3, 2, 1, 0]; // by corner index: the other end of its vertical edge
const SAME_Y_CORNER = [1, 0, 3, 2]; // and of its horizontal edge
const MIN_DRAG_DISTANCE_PX = 4;
const NO_SELECTION = -1;

const form = document.querySelector("[data-sheet]");
const svg = form.querySelector("svg");
const filmLayer = svg.querySelector("[data-films]");
const isEditable = "editable" in form.dataset;
const { width, height } = svg.viewBox.baseVal;
const handleRadius = Math.max(width, height) / 150; // in page pixels; labels and key steps are multiples of it

let films = JSON.parse(form.elements.films.value || "[]") ?? [];
let selectedIndex = NO_SELECTION;

function createFilmGroup(filmIndex) {
  const label = `Film ${filmIndex + 1}`;
  const getControlAttributes = (name) => (isEditable ? { tabindex: 0, role: "button", "aria-label": name } : {});
  const outline = createSvgElement("polygon", getControlAttributes(label));
  const numberLabel = createSvgElement("text", { "font-size": 4 * handleRadius }, filmIndex + 1);
  const group = createSvgElement("g", { "data-film": filmIndex }, outline, numberLabel);
  if (!isEditable) return group;
  CORNER_NAMES.forEach((cornerName, cornerIndex) => {
    const attributes = getControlAttributes(`${label}, ${cornerName} corner`);
    group.append(createSvgElement("circle", { r: handleRadius, "data-corner": cornerIndex, ...attributes }));
  });
  return group;
}

/** Recreate the SVG elements of all films. Call it after adding or removing one. */
function rebuildFilms() {
  filmLayer.replaceChildren(...films.map((_, filmIndex) => createFilmGroup(filmIndex)));
  form.querySelector("[data-count]").textContent = `${films.length} film${films.length === 1 ? "" : "s"} on this page`;
  updateFilms();
}

/** Copy the corners and the selection to the existing SVG elements, and the corners to the hidden field. */
function updateFilms() {
  films.forEach((film, filmIndex) => {
    const group = filmLayer.children[filmIndex];
    const [outline, numberLabel, ...handles] = group.children;
    const [left, top] = film[0];
    group.classList.toggle("selected", filmIndex === selectedIndex);
    setAttributes(outline, { points: film.join(" ") });
    setAttributes(numberLabel, { x: left + 1.5 * handleRadius, y: top + 4.5 * handleRadius });
    handles.forEach((handle, corner) => setAttributes(handle, { cx: film[corner][0], cy: film[corner][1] }));
  });
  form.elements.films.value = JSON.stringify(films);
}

/** Return the indices of the corners that move along x, and of those that move along y, when `target` is dragged. */
function getMovingCorners(target, isFreeCorner) {
  if (!("corner" in target.dataset)) return [ALL_CORNERS, ALL_CORNERS];
  const corner = Number(target.dataset.corner);
  if (isFreeCorner) return [[corner], [corner]];
  return [[corner, SAME_X_CORNER[corner]], [corner, SAME_Y_CORNER[corner]]];
}

/**
 * Return `film` after dragging the element `target` (its outline or a corner handle) by [dx, dy], within the page.
 * Adjacent corners follow a handle so that a rectangle stays a rectangle, unless `isFreeCorner` is true.
 */
function moveFilm(film, target, [dx, dy], isFreeCorner) {
  const [xCorners, yCorners] = getMovingCorners(target, isFreeCorner);
  const xs = xCorners.map((corner) => film[corner][0]);
  const ys = yCorners.map((corner) => film[corner][1]);
  const clampedDx = clamp(dx, -Math.min(...xs), width - Math.max(...xs));
  const clampedDy = clamp(dy, -Math.min(...ys), height - Math.max(...ys));
  return film.map(([x, y], corner) => [
    xCorners.includes(corner) ? x + clampedDx : x,
    yCorners.includes(corner) ? y + clampedDy : y,
  ]);
}

/** Return the position of a pointer event in whole page pixels, clamped to the page. */
function getPagePoint({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  return [clamp(Math.round(x), 0, width), clamp(Math.round(y), 0, height)];
}

function addFilm(film) {
  films.push(film);
  selectedIndex = films.length - 1;
  rebuildFilms();
  filmLayer.lastChild.firstChild.focus();
}

function addCentredFilm() {
  const edges = [width * 0.4, height * 0.4, width * 0.6, height * 0.6].map(Math.round);
  addFilm(createRectangle(...edges));
}

function useWholePage() {
  films = [];
  addFilm(createRectangle(0, 0, width, height));
}

function removeSelectedFilm() {
  films = films.filter((_, filmIndex) => filmIndex !== selectedIndex);
  selectedIndex = NO_SELECTION;
  rebuildFilms();
  form.querySelector("[data-do=add]").focus({ preventScroll: true });
}

/** Move the film under the pointer, or draw a new one if there is none, until the pointer is released. */
function startDrag(downEvent) {
  const [startX, startY] = getPagePoint(downEvent);
  const filmIndex = downEvent.target.closest("[data-film]")?.dataset.film;
  const originalFilm = films[filmIndex];
  let isDragging = false;

  function handlePointerMove(event) {
    if (!isDragging) {
      // Jitter during a click must not count as an edit, which would discard the film's corrections.
      const distance = Math.hypot(event.clientX - downEvent.clientX, event.clientY - downEvent.clientY);
      if (distance < MIN_DRAG_DISTANCE_PX) return;
      if (!originalFilm) addFilm(createRectangle(startX, startY, startX, startY));
      isDragging = true;
    }
    const [x, y] = getPagePoint(event);
    if (originalFilm) {
      films[filmIndex] = moveFilm(originalFilm, downEvent.target, [x - startX, y - startY], event.altKey);
    } else {
      const edges = [Math.min(x, startX), Math.min(y, startY), Math.max(x, startX), Math.max(y, startY)];
      films[films.length - 1] = createRectangle(...edges);
    }
    updateFilms();
  }

  const stopDrag = () => svg.removeEventListener("pointermove", handlePointerMove);
  svg.setPointerCapture(downEvent.pointerId);
  svg.addEventListener("pointermove", handlePointerMove);
  svg.addEventListener("lostpointercapture", stopDrag, { once: true });
}

function handleKeyDown(event) {
  if (!filmLayer.contains(event.target)) return;
  if (event.key in ARROW_DIRECTIONS) {
    const stepLength = event.shiftKey ? Math.ceil(4 * handleRadius) : 1;
    const offset = ARROW_DIRECTIONS[event.key].map((sign) => sign * stepLength);
    films[selectedIndex] = moveFilm(films[selectedIndex], event.target, offset, event.altKey);
  } else if (event.key === "Delete" || event.key === "Backspace") {
    removeSelectedFilm();
  } else {
    return;
  }
  event.preventDefault();
  updateFilms();
}

if (isEditable) {
  svg.addEventListener("pointerdown", startDrag);
  form.addEventListener("keydown", handleKeyDown);
  // The listener is on the form, because a focus listener on an SVG element makes that element a tab stop.
  form.addEventListener("focusin", ({ target }) => {
    const group = target.closest("[data-film]");
    if (group) selectedIndex = Number(group.dataset.film);
    updateFilms();
  });
  const actions = { add: addCentredFilm, remove: removeSelectedFilm, whole: useWholePage };
  for (const button of form.querySelectorAll("[data-do]")) button.addEventListener("click", actions[button.dataset.do]);
}
rebuildFilms();
