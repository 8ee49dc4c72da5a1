// The axial, coronal and sagittal slices, which cross at one point.

import { addScaled, drawImage, drawMarker } from "./volume.js";

const SIDE_PX = 440;
const WHEEL_STEP_MM = 0.5;
const UNIT_VECTORS = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];
// The frame axes that point to the right, downwards (if `downSign` is 1) and through each slice.
const PLANES = {
  axial: { right: 0, down: 1, downSign: 1, through: 2 },
  coronal: { right: 0, down: 2, downSign: -1, through: 1 },
  sagittal: { right: 1, down: 2, downSign: -1, through: 0 },
};

export class SliceViews {
  /** Each slice is a square of `sideMm` around `centre`. `requestDraw` is called when the crossing point moves. */
  constructor(root, frame, { centre, sideMm, point }, requestDraw) {
    this.frame = frame;
    this.centre = centre;
    this.sideMm = sideMm;
    this.point = point;
    this.requestDraw = requestDraw;
    this.views = [...root.querySelectorAll("[data-plane]")].map((element) => this.#bindView(element));
  }

  draw(greyWindow) {
    const pixelMm = this.sideMm / SIDE_PX;
    for (const view of this.views) {
      const { plane, canvas } = view;
      const depth = this.point[plane.through];
      if (view.depth !== depth) {
        const down = addScaled([0, 0, 0], UNIT_VECTORS[plane.down], plane.downSign * pixelMm);
        const getColumnTop = (x) => this.#convertToFrame(plane, (x + 0.5) / SIDE_PX, 0.5 / SIDE_PX);
        view.image = this.frame.sampleColumns(SIDE_PX, SIDE_PX, getColumnTop, down);
        view.depth = depth;
      }
      drawImage(canvas, view.image, greyWindow);
      const x = SIDE_PX / 2 + (this.point[plane.right] - this.centre[plane.right]) / pixelMm;
      const y = SIDE_PX / 2 + (plane.downSign * (this.point[plane.down] - this.centre[plane.down])) / pixelMm;
      drawMarker(canvas, [x, 0], [x, SIDE_PX]);
      drawMarker(canvas, [0, y], [SIDE_PX, y]);
      view.slider.value = depth;
      view.output.textContent = `${depth.toFixed(1)} mm`;
    }
  }

  /** Return the frame position at fractions `x` and `y` of the current slice in `plane`. */
  #convertToFrame(plane, x, y) {
    const position = [...this.point];
    position[plane.right] = this.centre[plane.right] + (x - 0.5) * this.sideMm;
    position[plane.down] = this.centre[plane.down] + plane.downSign * (y - 0.5) * this.sideMm;
    return position;
  }

  #bindView(element) {
    const plane = PLANES[element.dataset.plane];
    const canvas = element.querySelector("canvas");
    const slider = element.querySelector("input");
    const [minDepth, maxDepth] = this.frame.bounds[plane.through];
    slider.min = Math.floor(minDepth);
    slider.max = Math.ceil(maxDepth);
    const setDepth = (depth) => {
      this.point[plane.through] = Math.min(Math.max(depth, minDepth), maxDepth);
      this.requestDraw();
    };
    const moveToPointer = ({ buttons, offsetX, offsetY }) => {
      if (buttons !== 1) return;
      this.point = this.#convertToFrame(plane, offsetX / canvas.clientWidth, offsetY / canvas.clientHeight);
      this.requestDraw();
    };
    const stepSlice = (event) => {
      event.preventDefault();
      setDepth(this.point[plane.through] - Math.sign(event.deltaY) * WHEEL_STEP_MM);
    };
    slider.addEventListener("input", () => setDepth(slider.valueAsNumber));
    canvas.addEventListener("pointerdown", moveToPointer);
    canvas.addEventListener("pointermove", moveToPointer);
    canvas.addEventListener("wheel", stepSlice, { passive: false });
    return { plane, canvas, slider, output: element.querySelector("output") };
  }
}
