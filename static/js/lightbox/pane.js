// A viewport on the stage. Screen coordinates are CSS pixels from the pane's centre, so a resize does not shift them.

import { createSvgElement } from "../elements.js";
import { computeDeterminant, computeScale, transformPoint } from "../geometry.js";

const FIT_FRACTION = 0.92; // of the pane's width or height that a fitted box fills
const MIN_REPORTED_ROTATION_DEGREES = 30;
const CROSSHAIR_PATH = "m-14,0h9m10,0h9m-14,-14v9m0,10v9";

/** The canvas, SVG and view matrix that display one StageImage. */
export class Pane {
  viewMatrix = new DOMMatrix(); // stage coordinates to screen coordinates

  constructor(image) {
    this.image = image;
    this.element = image.figure.querySelector(".pane");
    this.canvas = this.element.querySelector("canvas");
    this.svg = this.element.querySelector("svg");
    this.crosshair = this.svg.appendChild(createSvgElement("path", { class: "echo" }));
  }

  get size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  get imageToScreen() {
    return this.viewMatrix.multiply(this.image.imageToStage);
  }

  /** Return the screen coordinates of a pointer event. */
  getScreenPoint({ clientX, clientY }) {
    const box = this.element.getBoundingClientRect();
    return [clientX - box.left - box.width / 2, clientY - box.top - box.height / 2];
  }

  toImagePoint(screenPoint) {
    return transformPoint(screenPoint, this.imageToScreen.inverse());
  }

  /** Zoom and pan so that a box in stage coordinates fits [width, height]. Rotation and reflection are kept. */
  fitBox({ left, top, right, bottom }, [width, height]) {
    const { a, b, c, d } = this.viewMatrix;
    const linearPart = new DOMMatrix([a, b, c, d, 0, 0]);
    const [boxWidth, boxHeight] = transformPoint([right - left, bottom - top], linearPart).map(Math.abs);
    const scale = FIT_FRACTION * Math.min(width / boxWidth, height / boxHeight);
    this.viewMatrix = linearPart.scale(scale).translate(-(left + right) / 2, -(top + bottom) / 2);
  }

  /** Resize and clear the canvas, and return its 2D context in screen coordinates. */
  resetContext(pixelRatio) {
    const [width, height] = this.size;
    this.canvas.width = width * pixelRatio;
    this.canvas.height = height * pixelRatio;
    const context = this.canvas.getContext("2d");
    context.imageSmoothingQuality = "high";
    context.scale(pixelRatio, pixelRatio);
    context.translate(width / 2, height / 2);
    return context;
  }

  /** Draw the crosshair at `screenPoint`, or hide it if that is null. */
  setCrosshair(screenPoint) {
    this.crosshair.setAttribute("d", screenPoint ? `M${screenPoint}${CROSSHAIR_PATH}` : "");
  }

  /** Show the zoom and any reflection, rotation, stretch or inversion. An unnoticed one can cause a misidentification. */
  updateCaption(viewMatrix) {
    const matrix = viewMatrix.multiply(this.image.imageToStage);
    const rotationDegrees = Math.round((Math.atan2(-matrix.c, matrix.d) * 180) / Math.PI);
    const changes = [];
    if (computeDeterminant(matrix) < 0) changes.push("mirrored");
    if (Math.abs(rotationDegrees) >= MIN_REPORTED_ROTATION_DEGREES) {
      changes.push(`turned ${(rotationDegrees + 360) % 360}°`);
    }
    const stretchPercent = Math.round(100 * this.image.stretch);
    if (stretchPercent) changes.push(`stretched ${stretchPercent}%`);
    if (this.image.bitmap.isInverted) changes.push("inverted");
    const caption = this.image.figure.querySelector("figcaption");
    caption.querySelector("[data-changes]").textContent = changes.join(", ");
    caption.querySelector("[data-zoom]").textContent = `${Math.round(100 * computeScale(matrix))}%`;
  }
}
