// The editable outlines of one radiograph, in image pixels.
// A tooth is { id, outline, jaw, fdi }. A restoration is { id, outline, tooth, kind }, where `tooth` is a tooth's id, or
// null for an implant, its crown or a pontic, and `kind` is absent if it was not classified.

import { computeCentroid, computeDistance, containsPoint } from "../geometry.js";

/** Return whether `shape` is a tooth rather than a restoration. */
export const isTooth = (shape) => "jaw" in shape;

/** The shapes of a radiograph with their undo history, which holds one immutable array for each edit. */
export class OutlineModel {
  #history;
  #historyIndex = 0;
  #previewShapes = null;
  #nextId;

  /** Takes the format of toJSON(). Teeth are numbered first, so a tooth's initial id equals its index. */
  constructor({ teeth = [], dental_work: restorations = [] }) {
    this.#history = [[...teeth, ...restorations].map((shape, id) => ({ ...shape, id }))];
    this.#nextId = this.shapes.length;
  }

  get shapes() {
    return this.#previewShapes ?? this.#history[this.#historyIndex];
  }

  get teeth() {
    return this.shapes.filter(isTooth);
  }

  get canUndo() {
    return this.#historyIndex > 0;
  }

  get canRedo() {
    return this.#historyIndex < this.#history.length - 1;
  }

  getShape(id) {
    return this.shapes.find((shape) => shape.id === id);
  }

  /** Return the topmost shape that contains `point`, or undefined. Restorations are above teeth. */
  findShapeAt(point) {
    const containingShapes = this.shapes.filter(({ outline }) => containsPoint(outline, point));
    return containingShapes.findLast((shape) => !isTooth(shape)) ?? containingShapes.at(-1);
  }

  /**
   * Add a shape of `kind` "tooth" or "work", and return its id. A restoration belongs to the nearest tooth.
   * A tooth takes the jaw of the nearest tooth or, if there is none, of its half of the image.
   */
  addShape(kind, outline, imageHeight) {
    const nearestTooth = this.#findNearestTooth(outline);
    const shape = { id: this.#nextId++, outline };
    if (kind === "tooth") {
      const [, centreY] = computeCentroid(outline);
      const defaultJaw = centreY < imageHeight / 2 ? "upper" : "lower";
      shape.jaw = nearestTooth?.jaw ?? defaultJaw;
      shape.fdi = null;
    } else {
      shape.tooth = nearestTooth.id;
    }
    this.#pushState([...this.shapes, shape]);
    return shape.id;
  }

  /** Apply `changes` to a shape without adding to the history, so that a whole drag becomes one undo step. */
  previewChanges(id, changes) {
    this.#previewShapes = this.#history[this.#historyIndex].map((shape) => {
      if (shape.id !== id) return shape;
      const updatedShape = { ...shape, ...changes };
      const needsTooth = !isTooth(shape) && updatedShape.tooth !== null;
      if (needsTooth) updatedShape.tooth = this.#findNearestTooth(updatedShape.outline)?.id ?? null;
      return updatedShape;
    });
  }

  commitPreview() {
    this.#pushState(this.shapes);
  }

  /** Remove a shape and, if it is a tooth, its restorations. */
  removeShape(id) {
    this.#pushState(this.shapes.filter((shape) => shape.id !== id && shape.tooth !== id));
  }

  undoEdit() {
    if (this.canUndo) this.#historyIndex--;
  }

  redoEdit() {
    if (this.canRedo) this.#historyIndex++;
  }

  /** Return the server's format, in which a restoration's `tooth` is an index into `teeth`. */
  toJSON() {
    const { teeth } = this;
    const restorations = this.shapes.filter((shape) => !isTooth(shape));
    const getToothIndex = (id) => (id === null ? null : teeth.findIndex((tooth) => tooth.id === id));
    return {
      teeth: teeth.map(({ fdi, jaw, outline }) => ({ fdi, jaw, outline })),
      dental_work: restorations.map(({ tooth, kind, outline }) => ({ tooth: getToothIndex(tooth), kind, outline })),
    };
  }

  /** Append `shapes` to the history, discarding any redo states. */
  #pushState(shapes) {
    this.#historyIndex++;
    this.#history.splice(this.#historyIndex, Infinity, shapes);
    this.#previewShapes = null;
  }

  #findNearestTooth(outline) {
    const centre = computeCentroid(outline);
    const computeToothDistance = (tooth) => {
      if (containsPoint(tooth.outline, centre)) return 0;
      return Math.min(...tooth.outline.map((point) => computeDistance(point, centre)));
    };
    return this.teeth.toSorted((first, second) => computeToothDistance(first) - computeToothDistance(second))[0];
  }
}
