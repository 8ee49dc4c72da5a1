// Maps a radiograph's 16-bit samples to an 8-bit canvas through a brightness and contrast window.

import { sendRequest } from "./requests.js";

const LEVEL_COUNT = 65536;
const MAX_LEVEL = LEVEL_COUNT - 1;
const HEADER_LENGTH = 3; // uint16 values: frame count, height, width
const NO_TINT = [255, 255, 255];
const AUTO_WINDOW_CLIP_FRACTION = 0.005; // of the pixels, at each end of the histogram

/** The frames of one radiograph and the display window applied to them. */
export class WindowedImage {
  brightness = 0; // in [-1, 1], which moves the window's centre across the whole sample range
  contrast = 0; // the window's width is 2 ** -contrast of the sample range
  isInverted = false;
  #samples;
  #canvas = document.createElement("canvas");
  #imageData;
  #lookupTable = new Uint32Array(LEVEL_COUNT); // packed RGBA by sample value
  #cachedWindowKey;
  #cachedFrameIndex;

  static async load(url) {
    const response = await sendRequest(url);
    return new WindowedImage(await response.arrayBuffer());
  }

  /** `buffer` holds uint16 values: the header, then the samples in (frame, row, column) order. */
  constructor(buffer) {
    const values = new Uint16Array(buffer);
    const [frameCount, height, width] = values.subarray(0, HEADER_LENGTH);
    this.frameCount = frameCount;
    this.#canvas.width = width;
    this.#canvas.height = height;
    this.#samples = values.subarray(HEADER_LENGTH);
    this.#imageData = new ImageData(width, height);
  }

  toggleInversion() {
    this.isInverted = !this.isInverted;
    this.brightness = -this.brightness; // keeps the same samples inside the window
  }

  /** Fit the window to a frame's histogram, ignoring pure black and white, which are labels, borders or metal. */
  applyAutoWindow(frameIndex) {
    const histogram = new Uint32Array(LEVEL_COUNT);
    for (const sample of this.#getFrameSamples(frameIndex)) histogram[sample]++;
    histogram[0] = 0;
    histogram[MAX_LEVEL] = 0;
    let pixelCount = 0;
    const cumulativeCounts = histogram.map((count) => (pixelCount += count));
    const findQuantile = (fraction) => cumulativeCounts.findIndex((count) => count >= fraction * pixelCount);
    const low = findQuantile(AUTO_WINDOW_CLIP_FRACTION) / LEVEL_COUNT;
    const high = findQuantile(1 - AUTO_WINDOW_CLIP_FRACTION) / LEVEL_COUNT;
    if (high <= low) return;
    const brightness = 1 - low - high;
    this.brightness = this.isInverted ? -brightness : brightness;
    this.contrast = -Math.log2(high - low);
  }

  /** Return a canvas with a frame drawn from black to the RGB colour `tint`. Every call reuses the same canvas. */
  renderFrame(frameIndex, tint = NO_TINT) {
    const windowKey = [this.brightness, this.contrast, this.isInverted, tint].join();
    const isWindowChanged = windowKey !== this.#cachedWindowKey;
    if (isWindowChanged) this.#fillLookupTable(tint);
    if (isWindowChanged || frameIndex !== this.#cachedFrameIndex) {
      const samples = this.#getFrameSamples(frameIndex);
      const lookupTable = this.#lookupTable;
      const pixels = new Uint32Array(this.#imageData.data.buffer);
      for (let index = 0; index < samples.length; index++) pixels[index] = lookupTable[samples[index]];
      this.#canvas.getContext("2d").putImageData(this.#imageData, 0, 0);
    }
    this.#cachedWindowKey = windowKey;
    this.#cachedFrameIndex = frameIndex;
    return this.#canvas;
  }

  /** Return the displayed intensity, at most 1, of a sample `value` in [0, 1]. */
  computeIntensity(value) {
    const windowCentre = 0.5 - this.brightness / 2;
    const displayValue = this.isInverted ? 1 - value : value;
    return Math.min(1, 0.5 + (displayValue - windowCentre) * 2 ** this.contrast);
  }

  /** Return the mean sample of each of `gridSide` x `gridSide` blocks of a frame, in row-major order. */
  computeBlockMeans(frameIndex, gridSide) {
    const { width, height } = this.#canvas;
    const samples = this.#getFrameSamples(frameIndex);
    const sums = new Float64Array(gridSide * gridSide);
    const counts = new Uint32Array(sums.length);
    for (let y = 0; y < height; y++) {
      const rowStart = Math.floor((y * gridSide) / height) * gridSide;
      for (let x = 0; x < width; x++) {
        const blockIndex = rowStart + Math.floor((x * gridSide) / width);
        sums[blockIndex] += samples[y * width + x];
        counts[blockIndex]++;
      }
    }
    return sums.map((sum, blockIndex) => sum / Math.max(counts[blockIndex], 1));
  }

  #getFrameSamples(frameIndex) {
    const frameLength = this.#canvas.width * this.#canvas.height;
    return this.#samples.subarray(frameIndex * frameLength, (frameIndex + 1) * frameLength);
  }

  #fillLookupTable([red, green, blue]) {
    const bytes = new Uint8ClampedArray(this.#lookupTable.buffer);
    for (let level = 0; level < LEVEL_COUNT; level++) {
      const intensity = this.computeIntensity(level / MAX_LEVEL);
      bytes[4 * level] = red * intensity;
      bytes[4 * level + 1] = green * intensity;
      bytes[4 * level + 2] = blue * intensity;
      bytes[4 * level + 3] = 255;
    }
  }
}
