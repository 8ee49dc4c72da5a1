// Sampling of a volume in a frame: millimetres towards the head's left, back and top. Vectors are [x, y, z].

import { fetchOrThrow } from "../lightbox/requests.js";

const AXES = [0, 1, 2];
const LEVEL_SAMPLE_COUNT = 100_000;

export const addScaled = (vector, direction, scale) => vector.map((value, axis) => value + scale * direction[axis]);
const dot = (first, second) => first[0] * second[0] + first[1] * second[1] + first[2] * second[2];
const cross = ([ax, ay, az], [bx, by, bz]) => [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx];

/** Return the rows of the inverse of the matrix whose columns are `a`, `b` and `c`. */
function invertColumns([a, b, c]) {
  const determinant = dot(a, cross(b, c));
  return [cross(b, c), cross(c, a), cross(a, b)].map((row) => row.map((value) => value / determinant));
}

export class Volume {
  /** `counts` are of columns, rows and slices; `toPatient` is the 4 x 4 transform from their indices. */
  constructor(voxels, { counts, toPatient }) {
    this.voxels = voxels;
    this.counts = counts;
    this.steps = AXES.map((column) => AXES.map((row) => toPatient[row][column]));
    this.origin = AXES.map((row) => toPatient[row][3]);
    this.toIndex = invertColumns(this.steps);
  }

  static async load(url) {
    const response = await fetchOrThrow(url, {});
    const geometry = JSON.parse(response.headers.get("Dentweb-Geometry"));
    return new Volume(new Int16Array(await response.arrayBuffer()), geometry);
  }

  /** Return the patient coordinates of the eight corners. */
  getCorners() {
    let corners = [this.origin];
    for (const axis of AXES) {
      corners = corners.flatMap((corner) => [corner, addScaled(corner, this.steps[axis], this.counts[axis] - 1)]);
    }
    return corners;
  }

  /** Return the grey values at `fractions` of the sorted voxels, from a sample. */
  getQuantiles(fractions) {
    const stride = Math.ceil(this.voxels.length / LEVEL_SAMPLE_COUNT) | 1;
    const sampleCount = Math.floor(this.voxels.length / stride);
    const samples = Int16Array.from({ length: sampleCount }, (_, index) => this.voxels[index * stride]).sort();
    return fractions.map((fraction) => samples[Math.floor(fraction * (sampleCount - 1))]);
  }

  /** Interpolate trilinearly at fractional indices. Return -Infinity outside the volume. */
  interpolate(x, y, z) {
    const { voxels, counts } = this;
    if (!(x >= 0 && y >= 0 && z >= 0 && x < counts[0] - 1 && y < counts[1] - 1 && z < counts[2] - 1)) return -Infinity;
    const rowStride = counts[0];
    const sliceStride = counts[0] * counts[1];
    const first = (z | 0) * sliceStride + (y | 0) * rowStride + (x | 0);
    const weightX = x % 1;
    const weightY = y % 1;
    const weightZ = z % 1;
    let value = 0;
    for (let slice = 0; slice < 2; slice++) {
      const index = first + slice * sliceStride;
      const top = voxels[index] + weightX * (voxels[index + 1] - voxels[index]);
      const bottom = voxels[index + rowStride] + weightX * (voxels[index + rowStride + 1] - voxels[index + rowStride]);
      value += (slice ? weightZ : 1 - weightZ) * (top + weightY * (bottom - top));
    }
    return value;
  }
}

/** A volume seen in the coordinates of an arch, which has `origin_mm` and `axes` in patient coordinates. */
export class Frame {
  constructor(volume, { origin_mm: origin, axes }) {
    this.volume = volume;
    this.indexSteps = axes.map((axis) => volume.toIndex.map((row) => dot(row, axis)));
    this.indexOrigin = volume.toIndex.map((row) => dot(row, addScaled(origin, volume.origin, -1)));
    const corners = volume.getCorners().map((corner) => addScaled(corner, origin, -1));
    const coordinates = axes.map((axis) => corners.map((corner) => dot(corner, axis)));
    this.bounds = coordinates.map((values) => [Math.min(...values), Math.max(...values)]);
  }

  /**
   * Return a `width` x `height` image. `getColumnTop(x)` is the frame position of the top pixel of column x, and
   * `down` the step to the next row. Each pixel is the maximum over `offsets`, which are added to its position.
   */
  sampleColumns(width, height, getColumnTop, down, offsets = [[0, 0, 0]]) {
    const values = new Float32Array(width * height).fill(-Infinity);
    const [stepX, stepY, stepZ] = this.#convertToIndex(down, [0, 0, 0]);
    for (let x = 0; x < width; x++) {
      for (const offset of offsets) {
        const [topX, topY, topZ] = this.#convertToIndex(addScaled(getColumnTop(x), offset, 1), this.indexOrigin);
        for (let y = 0; y < height; y++) {
          const value = this.volume.interpolate(topX + y * stepX, topY + y * stepY, topZ + y * stepZ);
          if (value > values[y * width + x]) values[y * width + x] = value;
        }
      }
    }
    return { width, height, values };
  }

  #convertToIndex(vector, origin) {
    return AXES.reduce((index, axis) => addScaled(index, this.indexSteps[axis], vector[axis]), origin);
  }
}

/** Draw an image from `Frame.sampleColumns` on `canvas`, mapping the grey values `black` to `white` linearly. */
export function drawImage(canvas, { width, height, values }, [black, white]) {
  canvas.width = width;
  canvas.height = height;
  const imageData = new ImageData(width, height);
  const { data } = imageData;
  for (let index = 0; index < values.length; index++) {
    const level = (255 * (values[index] - black)) / (white - black);
    data[4 * index] = level;
    data[4 * index + 1] = level;
    data[4 * index + 2] = level;
    data[4 * index + 3] = 255;
  }
  canvas.getContext("2d").putImageData(imageData, 0, 0);
}

/** Draw a thin marker line on `canvas`, between two [x, y] pixel positions. */
export function drawMarker(canvas, start, end) {
  const context = canvas.getContext("2d");
  context.strokeStyle = "#5fd0a580";
  context.beginPath();
  context.moveTo(...start);
  context.lineTo(...end);
  context.stroke();
}
