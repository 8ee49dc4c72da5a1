// One radiograph on the stage. A `viewMatrix` maps stage coordinates to screen coordinates.

import { createSvgElement } from "../elements.js";
import { clamp, computeBounds, computeScale, createRectangle, intersectBoxes, transformPoint } from "../geometry.js";
import { WindowedImage } from "./windowed-image.js";
import { WindowedPhotograph } from "./windowed-photograph.js";

const MARKER_RADIUS_PX = 9;
const MIN_NUMBER_FONT_SIZE_PX = 8;
const MAX_NUMBER_FONT_SIZE_PX = 13;
const TOOTH_MARGIN_FRACTION = 0.25; // of the height of the teeth's bounding box

/** Create a labelled ring around [x, y], styled by the class `pin-${kind}`. The point itself stays uncovered. */
export function createMarker([x, y], label, kind) {
  const halo = createSvgElement("circle", { r: MARKER_RADIUS_PX, class: "halo" });
  const ring = createSvgElement("circle", { r: MARKER_RADIUS_PX });
  const text = createSvgElement("text", { x: 12, y: -10 }, label);
  return createSvgElement("g", { class: `pin pin-${kind}`, "data-x": x, "data-y": y }, halo, ring, text);
}

/** A radiograph's pixel data, its transform to the stage, and its SVG overlay. */
export class StageImage {
  imageToStage = new DOMMatrix(); // stage units are AM pixels
  isNegative = false; // whether its polarity is opposite to that of the other image
  stretch = 0; // of imageToStage: the ratio of its scale factors, minus 1
  #numberFontSize; // of tooth numbers, in image pixels; it fits the width of a tooth

  static async load(figure) {
    const bitmapClass = "photograph" in figure.dataset ? WindowedPhotograph : WindowedImage;
    return new StageImage(figure, await bitmapClass.load(figure.dataset.samples));
  }

  constructor(figure, bitmap) {
    this.figure = figure;
    this.bitmap = bitmap;
    this.side = figure.dataset.side;
    this.isPanoramic = figure.dataset.view === "panoramic";
    this.size = [Number(figure.dataset.width), Number(figure.dataset.height)];
    this.spacingMm = Number(figure.dataset.spacing); // 0 if unknown
    this.frameIndex = Number(figure.dataset.frame);
    this.overlay = figure.querySelector(".layers");
    const numberLayer = this.overlay.querySelector(".overlay-numbers");
    this.#numberFontSize = Number(numberLayer?.getAttribute("font-size") ?? Infinity);
    // updateOverlay() positions labels from data-x and data-y.
    for (const label of this.overlay.querySelectorAll(".overlay-numbers text")) {
      for (const axis of ["x", "y"]) {
        label.dataset[axis] = label.getAttribute(axis);
        label.removeAttribute(axis);
      }
    }
  }

  /** Append an SVG group above the existing layers, and return it. */
  addLayer(className) {
    return this.overlay.appendChild(createSvgElement("g", { class: className }));
  }

  /** The image's four corners in stage coordinates. */
  get corners() {
    const [width, height] = this.size;
    return this.#transformToStage(createRectangle(-0.5, -0.5, width - 0.5, height - 0.5));
  }

  /** The image's bounding box in stage coordinates. */
  get bounds() {
    return computeBounds(this.corners);
  }

  /** The bounding box of the teeth and the surrounding bone in stage coordinates, or `bounds` if none is outlined. */
  get toothBounds() {
    const { x, y, width, height } = this.overlay.querySelector(".overlay-teeth")?.getBBox() ?? {};
    if (!width) return this.bounds;
    const margin = TOOTH_MARGIN_FRACTION * height;
    const corners = createRectangle(x - margin, y - margin, x + width + margin, y + height + margin);
    return intersectBoxes(computeBounds(this.#transformToStage(corners)), this.bounds);
  }

  /** Restrict further drawing on the canvas `context` to the image's area. */
  clipContext(context, viewMatrix) {
    const screenCorners = this.corners.map((corner) => transformPoint(corner, viewMatrix));
    context.clip(new Path2D(`M${screenCorners.join(" ")}Z`));
  }

  containsPoint(imagePoint) {
    return imagePoint.every((coordinate, axis) => coordinate >= -0.5 && coordinate <= this.size[axis] - 0.5);
  }

  drawFrame(context, viewMatrix, tint) {
    const { a, b, c, d, e, f } = viewMatrix.multiply(this.imageToStage);
    context.save();
    context.transform(a, b, c, d, e, f);
    context.drawImage(this.bitmap.renderFrame(this.frameIndex, tint), -0.5, -0.5, ...this.size);
    context.restore();
  }

  /** Align the overlay with the image. Labels get the inverse linear transform, so they stay upright and unscaled. */
  updateOverlay(viewMatrix) {
    const imageToScreen = viewMatrix.multiply(this.imageToStage);
    const { a, b, c, d } = imageToScreen.inverse();
    const scaledFontSize = this.#numberFontSize * computeScale(imageToScreen);
    const fontSize = clamp(scaledFontSize, MIN_NUMBER_FONT_SIZE_PX, MAX_NUMBER_FONT_SIZE_PX);
    this.overlay.setAttribute("transform", imageToScreen);
    this.overlay.style.setProperty("--number-size", `${fontSize}px`);
    for (const label of this.overlay.querySelectorAll("[data-x]")) {
      label.setAttribute("transform", `matrix(${[a, b, c, d, label.dataset.x, label.dataset.y]})`);
    }
    for (const layer of this.overlay.querySelectorAll("[data-frame]")) {
      layer.classList.toggle("other-frame", Number(layer.dataset.frame) !== this.frameIndex);
    }
  }

  #transformToStage(imagePoints) {
    return imagePoints.map((point) => transformPoint(point, this.imageToStage));
  }
}
