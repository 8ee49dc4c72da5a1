// A colour photograph with the display window of a radiograph.

import { createElement } from "../elements.js";
import { sendRequest } from "./requests.js";
import { WindowedImage } from "./windowed-image.js";

const MAX_CHANNEL_LEVEL = 255;
const SAMPLES_PER_CHANNEL_LEVEL = 257; // 65535 / 255
const LUMA_WEIGHTS = [0.299, 0.587, 0.114];

/** Return the luma of `imageData` in the buffer format of WindowedImage. */
function encodeLuma({ data, width, height }) {
  const header = [1, height, width];
  const values = new Uint16Array(header.length + width * height);
  const [redWeight, greenWeight, blueWeight] = LUMA_WEIGHTS.map((weight) => weight * SAMPLES_PER_CHANNEL_LEVEL);
  values.set(header);
  for (let offset = 0, index = header.length; offset < data.length; offset += 4, index++) {
    values[index] = redWeight * data[offset] + greenWeight * data[offset + 1] + blueWeight * data[offset + 2];
  }
  return values.buffer;
}

/** The window applies to each RGB channel. The automatic window and a tinted rendering use the luma. */
export class WindowedPhotograph extends WindowedImage {
  #context;
  #source;
  #cachedWindowKey;

  static async load(url) {
    const response = await sendRequest(url);
    const bitmap = await createImageBitmap(await response.blob());
    const context = createElement("canvas", { width: bitmap.width, height: bitmap.height }).getContext("2d");
    context.drawImage(bitmap, 0, 0);
    return new WindowedPhotograph(context, context.getImageData(0, 0, bitmap.width, bitmap.height));
  }

  /** `source` is the photograph's ImageData, and `context` belongs to a canvas of the same size. */
  constructor(context, source) {
    super(encodeLuma(source));
    this.#context = context;
    this.#source = source;
  }

  renderFrame(frameIndex, tint) {
    if (tint) return super.renderFrame(frameIndex, tint);
    const windowKey = [this.brightness, this.contrast, this.isInverted].join();
    if (windowKey !== this.#cachedWindowKey) this.#applyWindowToChannels();
    this.#cachedWindowKey = windowKey;
    return this.#context.canvas;
  }

  #applyWindowToChannels() {
    const lookupTable = Uint8ClampedArray.from({ length: MAX_CHANNEL_LEVEL + 1 }, (_, level) => {
      return MAX_CHANNEL_LEVEL * this.computeIntensity(level / MAX_CHANNEL_LEVEL);
    });
    const { data, width } = this.#source;
    const pixels = data.slice();
    for (let offset = 0; offset < data.length; offset += 4) {
      for (let channel = 0; channel < 3; channel++) pixels[offset + channel] = lookupTable[data[offset + channel]];
    }
    this.#context.putImageData(new ImageData(pixels, width), 0, 0);
  }
}
