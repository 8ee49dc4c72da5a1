// Pointer and keyboard editing of an OutlineModel.

import { createSvgElement } from "../elements.js";
import {
  computeCentroid,
  computeDistance,
  computeOffset,
  computePerimeter,
  computeScale,
  deformPolygon,
  subdividePolygon,
  translatePoints,
} from "../geometry.js";
import { isTooth } from "./outline-model.js";

// These distances are in screen pixels, so that editing becomes more precise as the user zooms in.
const HIT_DISTANCE_PX = 8;
const DEFORMATION_RADIUS_PX = 45;
const VERTEX_SPACING_PX = 6;
const NUDGE_STEP_PX = 2;

const MIN_VERTEX_COUNT = 3;
const MAX_SUBDIVISION_COUNT = 600;

const getPositionAttributes = ([x, y]) => ({ "data-x": x, "data-y": y });

/** A stage tool that selects, moves, deforms and draws outlines on the main pane. */
export class OutlineEditor {
  selectedId = null;
  sketch = null; // { kind, points } while a new outline is being drawn

  /** `onChange` is called after `model`, the selection or the sketch has changed. `formatTooth` labels a tooth. */
  constructor(stage, model, onChange, formatTooth) {
    this.stage = stage;
    this.model = model;
    this.onChange = onChange;
    this.formatTooth = formatTooth;
    this.pane = stage.mainPane;
    this.layer = this.pane.image.addLayer("edited");
  }

  get selectedShape() {
    return this.model.getShape(this.selectedId);
  }

  get canCloseSketch() {
    return this.sketch !== null && this.sketch.points.length >= MIN_VERTEX_COUNT;
  }

  selectShape(id) {
    this.selectedId = id;
    this.refreshView();
  }

  /** Start a new outline of `kind` "tooth" or "work". */
  startSketch(kind) {
    this.sketch = { kind, points: [] };
    this.selectShape(null);
  }

  cancelSketch() {
    this.sketch = null;
    this.selectShape(null);
  }

  /** Add the sketch to the model and select it, if it has at least MIN_VERTEX_COUNT points. */
  closeSketch() {
    if (!this.canCloseSketch) return;
    const { kind, points } = this.sketch;
    const [, imageHeight] = this.pane.image.size;
    this.sketch = null;
    this.selectShape(this.model.addShape(kind, points, imageHeight));
  }

  updateSelectedShape(changes) {
    this.model.previewChanges(this.selectedId, changes);
    this.model.commitPreview();
    this.refreshView();
  }

  removeSelectedShape() {
    this.model.removeShape(this.selectedId);
    this.refreshView();
  }

  /** Move the selected shape by NUDGE_STEP_PX along `direction`, a unit vector in screen coordinates. */
  nudgeSelectedShape(direction) {
    const start = this.pane.toImagePoint([0, 0]);
    const end = this.pane.toImagePoint(direction.map((sign) => NUDGE_STEP_PX * sign));
    this.updateSelectedShape({ outline: translatePoints(this.selectedShape.outline, computeOffset(start, end)) });
  }

  /** Undo the last edit. While sketching, remove the last point, or cancel the sketch if it has none. */
  undoEdit() {
    if (!this.sketch) this.model.undoEdit();
    else if (this.sketch.points.length) this.sketch.points.pop();
    else this.cancelSketch();
    this.refreshView();
  }

  redoEdit() {
    this.model.redoEdit();
    this.refreshView();
  }

  /** Select the shape at `imagePoint`. While sketching, add a vertex, or close the outline at its first vertex. */
  handleClick(_, imagePoint) {
    if (!this.sketch) {
      this.selectShape(this.model.findShapeAt(imagePoint)?.id);
      return;
    }
    const { points } = this.sketch;
    if (this.canCloseSketch && computeDistance(points[0], imagePoint) < this.#toImageLength(HIT_DISTANCE_PX)) {
      this.closeSketch();
      return;
    }
    points.push(imagePoint);
    this.refreshView();
  }

  /**
   * Return { move, end } for a drag from `startPoint`, or null if it starts outside the selected shape.
   * A drag on the edge deforms the outline, and a drag inside translates it.
   */
  startDrag(_, startPoint) {
    if (this.sketch) return this.#startFreehandDrag(startPoint);
    if (!this.selectedShape) return null;
    const { outline } = this.selectedShape;
    const perimeter = computePerimeter(outline);
    const vertexSpacing = Math.max(this.#toImageLength(VERTEX_SPACING_PX), perimeter / MAX_SUBDIVISION_COUNT);
    const denseOutline = subdividePolygon(outline, vertexSpacing);
    const vertexDistances = denseOutline.map((point) => computeDistance(point, startPoint));
    const edgeDistance = Math.min(...vertexDistances);
    const nearestIndex = vertexDistances.indexOf(edgeDistance);

    const isInside = this.model.findShapeAt(startPoint)?.id === this.selectedId;
    let hitDistance = this.#toImageLength(HIT_DISTANCE_PX);
    // Otherwise the edge's hit area would cover all of a small restoration, which could then not be translated.
    if (isInside) hitDistance = Math.min(hitDistance, perimeter / 20);
    const isOnEdge = edgeDistance <= hitDistance;
    if (!isOnEdge && !isInside) return null;

    const radius = Math.min(this.#toImageLength(DEFORMATION_RADIUS_PX), perimeter / 4);
    return {
      move: (imagePoint) => {
        const offset = computeOffset(startPoint, imagePoint);
        const updatedOutline = isOnEdge
          ? deformPolygon(denseOutline, nearestIndex, offset, radius)
          : translatePoints(outline, offset);
        this.model.previewChanges(this.selectedId, { outline: updatedOutline });
        this.#renderShapes();
      },
      end: () => {
        this.model.commitPreview();
        this.refreshView();
      },
    };
  }

  refreshView() {
    this.#renderShapes();
    this.onChange();
  }

  #toImageLength(screenLength) {
    return screenLength / computeScale(this.pane.imageToScreen);
  }

  /** Return a drag that appends points to the sketch. A sketch drawn in a single stroke closes on release. */
  #startFreehandDrag(startPoint) {
    const { points } = this.sketch;
    const isSingleStroke = points.length === 0;
    return {
      move: (imagePoint) => {
        if (!points.length) points.push(startPoint);
        const distance = computeDistance(points.at(-1), imagePoint);
        if (distance > this.#toImageLength(VERTEX_SPACING_PX)) points.push(imagePoint);
        this.#renderShapes();
      },
      end: () => {
        if (isSingleStroke && this.sketch) this.closeSketch();
        else this.refreshView();
      },
    };
  }

  #renderShapes() {
    const polygons = this.model.shapes.map((shape) => {
      const className = isTooth(shape) ? "overlay-teeth" : "overlay-work";
      const polygon = createSvgElement("polygon", { points: shape.outline.join(" "), class: className });
      polygon.classList.toggle("selected", shape.id === this.selectedId);
      return polygon;
    });
    const numberLabels = this.model.teeth.map(({ fdi, outline }) => {
      return createSvgElement("text", getPositionAttributes(computeCentroid(outline)), this.formatTooth(fdi));
    });
    const numberLayer = createSvgElement("g", { class: "overlay-numbers" }, ...numberLabels);
    const sketchPoints = this.sketch?.points ?? [];
    const sketchLine = createSvgElement("polyline", { points: sketchPoints.join(" "), class: "selected" });
    this.layer.replaceChildren(...polygons, numberLayer, sketchLine);
    if (sketchPoints.length) {
      const startAttributes = getPositionAttributes(sketchPoints[0]);
      this.layer.append(createSvgElement("circle", { r: HIT_DISTANCE_PX / 2, ...startAttributes }));
    }
    this.stage.requestRender();
  }
}
