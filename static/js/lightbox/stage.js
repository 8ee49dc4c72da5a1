// The shared coordinate space of the light box, and the rendering of its panes.

import { clamp, computeScale, intersectBoxes, transformPoint } from "../geometry.js";
import { Pane } from "./pane.js";

// The two RGB tints sum to white, so equal intensities are grey and only differences are coloured.
const TINTS = { am: [0, 110, 255], pm: [255, 145, 0] };
const FLICKER_INTERVAL_MS = 450; // well below the photosensitive seizure threshold of three flashes a second
const MIN_ZOOM = 0.02;
const MAX_ZOOM = 64;

/**
 * One or two StageImages, side by side or superimposed.
 * Dispatches "render" after each repaint, and "toolchange" when `tool` is set.
 */
export class Stage extends EventTarget {
  mode = "side"; // every other mode superimposes the images
  pmFraction = 0.5; // the PM image's opacity, or its fraction of the width in "swipe" mode
  arePanesLinked = true;
  tool = null; // may implement handleClick(pane, imagePoint), and startDrag(pane, imagePoint) returning { move, end }
  playback = null; // PlaybackControls, if an image has several frames
  #flickerTimer;
  #isRenderPending = false;

  /** `images` has the PM image first. The last image's pane is `mainPane`, which shows both when superimposed. */
  constructor(element, images) {
    super();
    this.element = element;
    this.images = images;
    this.panes = images.map((image) => new Pane(image));
    this.mainPane = this.panes.at(-1);
    this.activePane = this.mainPane;
    for (const pane of this.panes) pane.element.addEventListener("focus", () => (this.activePane = pane));
    new ResizeObserver(() => this.requestRender()).observe(this.mainPane.element);
  }

  get isSideBySide() {
    return this.mode === "side";
  }

  setTool(tool) {
    this.tool = tool;
    this.element.classList.toggle("pointing", Boolean(tool));
    this.dispatchEvent(new Event("toolchange"));
  }

  setMode(mode) {
    this.mode = mode;
    this.element.dataset.mode = mode;
    if (!this.isSideBySide) this.activePane = this.mainPane;
    this.pmFraction = mode === "flicker" ? 0 : 0.5;
    for (const pane of this.panes) this.#getDisplayPane(pane).element.append(pane.svg);
    this.setFlickering(mode === "flicker" && !matchMedia("(prefers-reduced-motion)").matches);
    this.requestRender();
  }

  setFlickering(isFlickering) {
    clearInterval(this.#flickerTimer);
    if (isFlickering) this.#flickerTimer = setInterval(() => this.swapVisibleImage(), FLICKER_INTERVAL_MS);
  }

  swapVisibleImage() {
    this.setPmFraction(1 - this.pmFraction);
  }

  setPmFraction(fraction) {
    this.pmFraction = clamp(fraction, 0, 1);
    this.requestRender();
  }

  /** Fit the panes to the intersection of the images, or to the last image if `wholeImage` is true or there is none. */
  fitView({ wholeImage = false, resetOrientation = false } = {}) {
    if (resetOrientation) {
      for (const pane of this.panes) pane.viewMatrix = new DOMMatrix();
    }
    const mainBounds = this.mainPane.image.bounds;
    const [firstImage] = this.images;
    // Two whole panoramics side by side would each be too small to read.
    const cropsToTeeth = this.images.length > 1 && firstImage.isPanoramic;
    const firstBounds = cropsToTeeth ? firstImage.toothBounds : firstImage.bounds;
    const intersection = wholeImage ? null : intersectBoxes(firstBounds, mainBounds);
    for (const pane of this.panes) pane.fitBox(intersection ?? mainBounds, this.mainPane.size);
    this.requestRender();
  }

  /** Apply `matrix`, a transform in screen coordinates, to the view of each of `panes`. */
  transformViews(panes, matrix) {
    for (const pane of panes) pane.viewMatrix = matrix.multiply(pane.viewMatrix);
    this.requestRender();
  }

  panView(pane, [dx, dy]) {
    this.transformViews(this.#getLinkedPanes(pane), new DOMMatrix().translate(dx, dy));
  }

  /** Multiply the zoom by `factor`, within [MIN_ZOOM, MAX_ZOOM], around the screen point [x, y]. */
  zoomView(pane, factor, [x, y] = [0, 0]) {
    const scale = computeScale(pane.viewMatrix);
    const clampedFactor = clamp(scale * factor, MIN_ZOOM, MAX_ZOOM) / scale;
    this.transformViews(this.#getLinkedPanes(pane), new DOMMatrix().scale(clampedFactor, clampedFactor, 1, x, y));
  }

  /** Centre each pane on a point of its image. `imagePoints` is { pm, am }. */
  centreViews(imagePoints) {
    for (const pane of this.panes) {
      const [x, y] = transformPoint(imagePoints[pane.image.side], pane.imageToScreen);
      this.transformViews([pane], new DOMMatrix().translate(-x, -y));
    }
  }

  /** Mark the point of the other pane that corresponds to `screenPoint` in `sourcePane`. Null hides the crosshair. */
  updateCrosshairs(sourcePane, screenPoint) {
    const stagePoint = screenPoint && transformPoint(screenPoint, sourcePane.viewMatrix.inverse());
    for (const pane of this.panes) {
      const isVisible = stagePoint && pane !== sourcePane && this.isSideBySide;
      pane.setCrosshair(isVisible ? transformPoint(stagePoint, pane.viewMatrix) : null);
    }
  }

  /** Schedule one repaint for the next animation frame. */
  requestRender() {
    if (this.#isRenderPending) return;
    this.#isRenderPending = true;
    requestAnimationFrame(() => {
      this.#isRenderPending = false;
      this.renderPanes(devicePixelRatio);
      this.dispatchEvent(new Event("render"));
    });
  }

  #getLinkedPanes(pane) {
    return this.arePanesLinked || !this.isSideBySide ? this.panes : [pane];
  }

  /** Return the pane in which the image of `pane` is displayed in the current mode. */
  #getDisplayPane(pane) {
    return this.isSideBySide ? pane : this.mainPane;
  }

  #getVisibleSide() {
    if (this.mode !== "flicker") return "both";
    return this.pmFraction ? "pm" : "am";
  }

  /** Repaint now, with `pixelRatio` canvas pixels per CSS pixel. */
  renderPanes(pixelRatio) {
    for (const pane of this.panes) {
      const { viewMatrix, size } = this.#getDisplayPane(pane);
      const [width, height] = size;
      if (this.isSideBySide) pane.image.drawFrame(pane.resetContext(pixelRatio), viewMatrix);
      pane.svg.setAttribute("viewBox", [-width / 2, -height / 2, width, height].join(" "));
      pane.image.updateOverlay(viewMatrix);
      pane.updateCaption(viewMatrix);
    }
    if (!this.isSideBySide) this.#renderSuperimposed(pixelRatio);
    this.element.dataset.showing = this.#getVisibleSide();
    this.element.style.setProperty("--mix", this.pmFraction);
  }

  #renderSuperimposed(pixelRatio) {
    const context = this.mainPane.resetContext(pixelRatio);
    const { viewMatrix } = this.mainPane;
    const [pmImage, amImage] = this.images;
    const tints = this.mode === "colour" ? TINTS : {};
    if (this.mode === "colour") {
      for (const image of this.images) image.clipContext(context, viewMatrix);
    }
    amImage.drawFrame(context, viewMatrix, tints.am);
    if (this.mode === "swipe") {
      const [width, height] = this.mainPane.size;
      context.rect(-width / 2, -height / 2, this.pmFraction * width, height);
      context.clip();
    } else if (this.mode === "colour") {
      context.globalCompositeOperation = "lighter";
    } else {
      context.globalAlpha = this.pmFraction;
    }
    pmImage.drawFrame(context, viewMatrix, tints.pm);
  }
}
