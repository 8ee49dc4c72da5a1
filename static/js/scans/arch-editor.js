// The arch over the teeth, with the curved slice and the cross-sections that follow it as it is dragged.

import { createElement, createSvgElement, setAttributes } from "../elements.js";
import { ArchCurve } from "./arch-curve.js";
import { addScaled, drawImage, drawMarker, Frame } from "./volume.js";

const PIXEL_MM = 0.25;
const OCCLUSAL_VIEW_MM = { left: -55, top: -25, side: 110 };
const SLAB_DEPTHS_MM = [2, 4, 6, 8]; // from the occlusal plane, through the crowns
const CURVED_SLICE_MM = { width: 180, height: 64 };
const CROSS_SECTION_MM = { width: 32, height: 64 };
const CROSS_SECTION_OFFSETS_MM = [-9, -6, -3, 0, 3, 6, 9];
const HANDLE_RADIUS_MM = 2;
const KEY_STEPS_MM = { ArrowLeft: [-0.5, 0], ArrowRight: [0.5, 0], ArrowUp: [0, -0.5], ArrowDown: [0, 0.5] };

const formatPoints = (points) => points.map(([x, y]) => `${x},${y}`).join(" ");

export class ArchEditor {
  /** `draft` has the control points of a refused submission, or is null. */
  constructor(form, volume, arches, draft, requestDraw) {
    this.form = form;
    this.arches = arches;
    this.frames = arches.map((arch) => new Frame(volume, arch));
    this.savedPoints = arches.map((arch) => arch.control_points);
    const hasSameShape = draft?.map((points) => points.length).join() === this.savedPoints.map((points) => points.length).join();
    this.points = structuredClone(hasSameShape ? draft : this.savedPoints);
    this.archIndex = 0;
    this.occlusalImages = [];
    this.requestDraw = requestDraw;
    this.#createOverlay();
    this.#bindControls();
  }

  get isModified() {
    return JSON.stringify(this.points) !== JSON.stringify(this.savedPoints);
  }

  draw(greyWindow) {
    const curve = new ArchCurve(this.points[this.archIndex]);
    const position = this.positionSlider.valueAsNumber;
    this.occlusalImages[this.archIndex] ??= this.#sampleOcclusalView();
    drawImage(this.form.querySelector("[data-occlusal]"), this.occlusalImages[this.archIndex], greyWindow);
    this.#drawOverlay(curve, position);
    this.#drawCurvedSlice(curve, position, greyWindow);
    for (const [index, offset] of CROSS_SECTION_OFFSETS_MM.entries()) {
      const { point, normal } = curve.locate(position + offset);
      const image = this.#sampleUpright(CROSS_SECTION_MM, (distance) => addScaled(point, normal, -distance));
      drawImage(this.crossSections[index], image, greyWindow);
    }
    const sideText = position < 0 ? "right" : "left";
    this.form.querySelector("[data-position-text]").textContent = position ? `${Math.abs(position)} mm ${sideText}` : "Midline";
  }

  #sampleOcclusalView() {
    const { left, top, side } = OCCLUSAL_VIEW_MM;
    const signs = this.arches[this.archIndex].jaws.map((jaw) => (jaw === "upper" ? 1 : -1));
    const offsets = signs.flatMap((sign) => SLAB_DEPTHS_MM.map((depth) => [0, 0, sign * depth]));
    const getColumnTop = (x) => [left + (x + 0.5) * PIXEL_MM, top + PIXEL_MM / 2, 0];
    const sidePx = side / PIXEL_MM;
    return this.frames[this.archIndex].sampleColumns(sidePx, sidePx, getColumnTop, [0, PIXEL_MM, 0], offsets);
  }

  /** Sample a vertical surface. `getPoint(distance)` is on the occlusal plane, in mm right of the image's centre. */
  #sampleUpright({ width, height }, getPoint) {
    const getColumnTop = (x) => addScaled(getPoint((x + 0.5) * PIXEL_MM - width / 2), [0, 0, 1], height / 2);
    return this.frames[this.archIndex].sampleColumns(width / PIXEL_MM, height / PIXEL_MM, getColumnTop, [0, 0, -PIXEL_MM]);
  }

  #drawCurvedSlice(curve, position, greyWindow) {
    const canvas = this.form.querySelector("[data-curved]");
    drawImage(canvas, this.#sampleUpright(CURVED_SLICE_MM, (distance) => curve.locate(distance).point), greyWindow);
    const x = canvas.width / 2 + position / PIXEL_MM;
    drawMarker(canvas, [x, 0], [x, canvas.height]);
  }

  #drawOverlay(curve, position) {
    const { point, normal } = curve.locate(position);
    const sectionEnds = [-0.5, 0.5].map((fraction) => addScaled(point, normal, fraction * CROSS_SECTION_MM.width));
    const savedCurve = new ArchCurve(this.savedPoints[this.archIndex]);
    this.savedLine.setAttribute("points", this.isModified ? formatPoints(savedCurve.points) : "");
    this.archLine.setAttribute("points", formatPoints(curve.points));
    this.sectionLine.setAttribute("points", formatPoints(sectionEnds));
    for (const [index, handle] of this.handles.entries()) {
      const [cx, cy] = this.points[this.archIndex][index];
      setAttributes(handle, { cx, cy });
    }
  }

  #createOverlay() {
    const { left, top, side } = OCCLUSAL_VIEW_MM;
    this.overlay = this.form.querySelector("[data-arch-overlay]");
    this.overlay.setAttribute("viewBox", `${left} ${top} ${side} ${side}`);
    this.savedLine = createSvgElement("polyline", { class: "saved" });
    this.archLine = createSvgElement("polyline");
    this.sectionLine = createSvgElement("polyline", { class: "section" });
    this.handles = "editable" in this.form.dataset ? this.points[0].map((_, index) => this.#createHandle(index)) : [];
    this.overlay.append(this.savedLine, this.archLine, this.sectionLine, ...this.handles);
    this.crossSections = CROSS_SECTION_OFFSETS_MM.map((offset) =>
      createElement("canvas", { role: "img", ariaLabel: `Cross-section ${offset} mm from the position` }),
    );
    const pictures = this.crossSections.map((canvas) => createElement("div", { className: "picture" }, canvas));
    this.form.querySelector("[data-cross-sections]").append(...pictures);
  }

  #createHandle(index) {
    const label = `Arch point ${index + 1}`;
    const handle = createSvgElement("circle", { r: HANDLE_RADIUS_MM, tabindex: 0, role: "button", "aria-label": label });
    handle.addEventListener("pointerdown", ({ pointerId }) => handle.setPointerCapture(pointerId));
    handle.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
      if (!handle.hasPointerCapture(pointerId)) return;
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.overlay.getScreenCTM().inverse());
      this.#movePoint(index, x, y);
    });
    handle.addEventListener("keydown", (event) => {
      const step = KEY_STEPS_MM[event.key];
      if (!step) return;
      event.preventDefault();
      this.#movePoint(index, ...addScaled(this.points[this.archIndex][index], step, 1));
    });
    return handle;
  }

  #movePoint(index, x, y) {
    const { left, top, side } = OCCLUSAL_VIEW_MM;
    const clamp = (value, start) => Math.min(Math.max(value, start), start + side);
    this.points[this.archIndex][index] = [clamp(x, left), clamp(y, top)];
    this.#updateForm();
  }

  #updateForm() {
    this.form.elements.arches.value = JSON.stringify(this.points);
    for (const button of this.form.querySelectorAll("[data-save], [data-reset]")) button.disabled = !this.isModified;
    this.requestDraw();
  }

  #bindControls() {
    const { form } = this;
    this.positionSlider = form.querySelector("[data-position]");
    setAttributes(this.positionSlider, { min: -CURVED_SLICE_MM.width / 2, max: CURVED_SLICE_MM.width / 2 });
    this.positionSlider.value = 0;
    this.positionSlider.addEventListener("input", this.requestDraw);
    form.querySelector("[data-curved]").addEventListener("click", ({ offsetX, target }) => {
      this.positionSlider.value = (offsetX / target.clientWidth - 0.5) * CURVED_SLICE_MM.width;
      this.requestDraw();
    });
    const jawButtons = form.querySelectorAll("[data-arch-index]");
    for (const button of jawButtons) {
      button.addEventListener("click", () => {
        this.archIndex = Number(button.dataset.archIndex);
        for (const other of jawButtons) other.ariaPressed = other === button;
        this.requestDraw();
      });
    }
    form.querySelector("[data-reset]")?.addEventListener("click", () => {
      this.points = structuredClone(this.savedPoints);
      this.#updateForm();
    });
    let isSubmitted = false;
    form.addEventListener("submit", () => (isSubmitted = true));
    addEventListener("beforeunload", (event) => {
      if (this.isModified && !isSubmitted) event.preventDefault();
    });
    this.#updateForm();
  }
}
