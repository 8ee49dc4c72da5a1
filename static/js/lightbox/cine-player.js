// The <cine-player> element. It shows still images until the frame first changes, because a run is a large download.

import { PlaybackControls } from "./playback.js";
import { WindowedImage } from "./windowed-image.js";

class CinePlayer extends HTMLElement {
  #bitmapsPromise;

  connectedCallback() {
    const figures = [...this.querySelectorAll("[data-samples]")];
    this.runs = figures.map((figure) => ({ figure, frameIndex: Number(figure.dataset.frame) }));
    this.playback = new PlaybackControls(this, this.runs, () => this.#renderFrames(), () => this.#loadBitmaps());
  }

  disconnectedCallback() {
    this.playback.setPlaying(false);
  }

  /** Set each run's `bitmap`, and return whether that succeeded. A failure is shown, and the next call retries. */
  async #loadBitmaps() {
    const errorLabel = this.querySelector("[role=alert]");
    try {
      this.#bitmapsPromise ??= Promise.all(this.runs.map(({ figure }) => WindowedImage.load(figure.dataset.samples)));
      const bitmaps = await this.#bitmapsPromise;
      this.runs.forEach((run, runIndex) => (run.bitmap = bitmaps[runIndex]));
      errorLabel.textContent = "";
      return true;
    } catch (error) {
      this.#bitmapsPromise = null;
      this.playback.setPlaying(false);
      errorLabel.textContent = error.message;
      return false;
    }
  }

  async #renderFrames() {
    if (!(await this.#loadBitmaps())) return;
    for (const { figure, frameIndex, bitmap } of this.runs) {
      const canvas = bitmap.renderFrame(frameIndex);
      const stillImage = figure.querySelector("img");
      if (!stillImage) continue; // the canvas has already replaced it
      canvas.role = "img";
      canvas.ariaLabel = stillImage.alt;
      stillImage.replaceWith(canvas);
    }
  }
}

customElements.define("cine-player", CinePlayer);
