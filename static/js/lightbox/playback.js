// Playback of cine runs.

import { findFrameInPhase, measureBeatPeriod } from "./cardiac-phase.js";

const getFrameCount = (slider) => Number(slider.max) + 1;

/** Play, step and seek controls for one cine run, or for two that stay in the same cardiac phase. */
export class PlaybackControls {
  #timer = null;
  #anchorIndices; // the frames that were last chosen as corresponding
  #periods; // frames per heartbeat, measured at the first step

  /**
   * @param {Element} container Holds the controls, including one slider for each of `runs`, in the same order.
   * @param {{frameIndex: number, bitmap: WindowedImage}[]} runs Their `frameIndex` is updated in place.
   * @param {Function} onFrameChange Called after each update.
   * @param {Function} loadBitmaps Sets each run's missing `bitmap`, and resolves to whether it could.
   */
  constructor(container, runs, onFrameChange, loadBitmaps = async () => true) {
    this.runs = runs;
    this.loadBitmaps = loadBitmaps;
    this.onFrameChange = onFrameChange;
    this.sliders = [...container.querySelectorAll("[data-cine=frame]")];
    this.playButton = container.querySelector("[data-cine=play]");
    this.speedInput = container.querySelector("[data-cine=speed]");
    this.frameCounts = this.sliders.map(getFrameCount);
    this.leadIndex = this.frameCounts.indexOf(Math.max(...this.frameCounts)); // the other run follows this one
    this.frameDurationMs = 1000 / this.sliders[this.leadIndex].dataset.rate;
    this.bestFrameIndices = runs.map((run) => run.frameIndex);
    this.#anchorIndices = this.bestFrameIndices;

    const bindButton = (name, handler) =>
      container.querySelector(`[data-cine=${name}]`)?.addEventListener("click", handler);
    bindButton("play", () => this.setPlaying(!this.isPlaying));
    bindButton("back", () => this.#pauseAndStep(-1));
    bindButton("forward", () => this.#pauseAndStep(1));
    bindButton("best", () => this.pauseAtFrames(this.bestFrameIndices));
    this.speedInput.addEventListener("change", () => this.setPlaying(this.isPlaying));
    const seekToSliders = () => this.pauseAtFrames(this.sliders.map((slider) => slider.valueAsNumber));
    for (const slider of this.sliders) slider.addEventListener("input", seekToSliders);
    this.#updateSliders();
  }

  get isPlaying() {
    return this.#timer !== null;
  }

  setPlaying(isPlaying) {
    clearInterval(this.#timer);
    const intervalMs = this.frameDurationMs / this.speedInput.value;
    this.#timer = isPlaying ? setInterval(() => this.#advancePlayback(), intervalMs) : null;
    this.playButton.textContent = isPlaying ? "Pause" : "Play";
  }

  /** Stop playing and show `frameIndices`, which has one index for each run. Later steps start from their phase. */
  pauseAtFrames(frameIndices) {
    this.setPlaying(false);
    this.#anchorIndices = frameIndices;
    this.#setFrames(frameIndices);
  }

  async #pauseAndStep(offset) {
    this.setPlaying(false);
    if (await this.loadBitmaps()) this.#stepFrames(offset);
  }

  async #advancePlayback() {
    if ((await this.loadBitmaps()) && this.isPlaying) this.#stepFrames(1);
  }

  /** Move the leading run by `offset` frames, modulo its frame count, and the other run to the same phase. */
  #stepFrames(offset) {
    this.#periods ??= this.runs.map(({ bitmap }) => (this.runs.length > 1 ? measureBeatPeriod(bitmap) : null));
    const timings = this.frameCounts.map((frameCount, runIndex) => {
      return { frameCount, anchorIndex: this.#anchorIndices[runIndex], period: this.#periods[runIndex] };
    });
    const lead = timings[this.leadIndex];
    const leadFrameIndex = (this.runs[this.leadIndex].frameIndex + offset + lead.frameCount) % lead.frameCount;
    this.#setFrames(timings.map((timing) => findFrameInPhase(leadFrameIndex, lead, timing)));
  }

  #setFrames(frameIndices) {
    this.runs.forEach((run, runIndex) => (run.frameIndex = frameIndices[runIndex]));
    this.#updateSliders();
    this.onFrameChange();
  }

  #updateSliders() {
    this.sliders.forEach((slider, runIndex) => {
      const { frameIndex } = this.runs[runIndex];
      slider.value = frameIndex;
      slider.nextElementSibling.textContent = `${frameIndex + 1} / ${getFrameCount(slider)}`;
    });
  }
}
