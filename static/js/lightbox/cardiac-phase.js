// The heart rate of a cine run, measured from its frames, and the frame of one run that has another's cardiac phase.

const GRID_SIDE = 48; // blocks along each side of a frame
const MAX_FRAME_COUNT = 120; // four seconds at the highest usual frame rate
const MIN_PERIOD_FRAMES = 3;
const MIN_PEAK_RISE = 0.15; // of the autocorrelation above its preceding minimum

/** Return the frames per heartbeat of the WindowedImage `bitmap`, or null if no beat repeats within the run. */
export function measureBeatPeriod(bitmap) {
  const frameCount = Math.min(bitmap.frameCount, MAX_FRAME_COUNT);
  const firstIndex = (bitmap.frameCount - frameCount) >> 1;
  const frames = Array.from({ length: frameCount }, (_, index) => {
    return computeLaplacian(bitmap.computeBlockMeans(firstIndex + index, GRID_SIDE));
  });
  const correlations = computeAutocorrelation(frames);
  let minimum = 1;
  for (let lag = 1; lag < correlations.length - 1; lag++) {
    const [before, peak, after] = correlations.slice(lag - 1, lag + 2);
    minimum = Math.min(minimum, peak);
    const isPeak = peak > before && peak >= after && peak - minimum >= MIN_PEAK_RISE;
    if (isPeak && lag >= MIN_PERIOD_FRAMES) return lag + (after - before) / (2 * (2 * peak - before - after));
  }
  return null;
}

/**
 * Return the frame index of `target` that has the phase of frame `sourceIndex` of `source`.
 *
 * Each run is { anchorIndex, frameCount, period }, and the two anchor frames have the same phase. Beyond either end,
 * `target` repeats by whole beats. Unless both periods are known, it advances frame for frame and repeats as a whole.
 */
export function findFrameInPhase(sourceIndex, source, target) {
  const hasPeriods = source.period !== null && target.period !== null;
  const loopLength = hasPeriods ? target.period : target.frameCount;
  const rate = hasPeriods ? target.period / source.period : 1;
  let position = target.anchorIndex + rate * (sourceIndex - source.anchorIndex);
  while (Math.round(position) >= target.frameCount) position -= loopLength;
  while (Math.round(position) < 0) position += loopLength;
  return Math.abs(Math.round(position)); // Math.round gives -0 for a small negative position
}

/** Return the detail of `blocks` at the scale of an artery, which a change of exposure does not affect. */
function computeLaplacian(blocks) {
  const detail = [];
  for (let row = 1; row < GRID_SIDE - 1; row++) {
    for (let column = 1; column < GRID_SIDE - 1; column++) {
      const index = row * GRID_SIDE + column;
      const neighbourSum = blocks[index - 1] + blocks[index + 1] + blocks[index - GRID_SIDE] + blocks[index + GRID_SIDE];
      detail.push(4 * blocks[index] - neighbourSum);
    }
  }
  return detail;
}

/** Return, by lag, the correlation of the frames' differences from their mean, in which static anatomy cancels. */
function computeAutocorrelation(frames) {
  const mean = frames[0].map((_, index) => frames.reduce((sum, frame) => sum + frame[index], 0) / frames.length);
  const residuals = frames.map((frame) => frame.map((value, index) => value - mean[index]));
  const computeDot = (first, second) => first.reduce((sum, value, index) => sum + value * second[index], 0);
  const norms = residuals.map((residual) => Math.sqrt(computeDot(residual, residual)));
  return residuals.map((_, lag) => {
    let product = 0;
    let normProduct = Number.EPSILON;
    for (let index = lag; index < residuals.length; index++) {
      product += computeDot(residuals[index - lag], residuals[index]);
      normProduct += norms[index - lag] * norms[index];
    }
    return product / normProduct;
  });
}
