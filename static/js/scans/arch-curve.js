// The curve through an arch's control points: a natural cubic spline by chord length, as on the server.

const SAMPLES_PER_SEGMENT = 40;

const getDistance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);

/** Return the second derivatives of the natural spline through `values`, whose knots are `gaps` apart. */
function solveCurvatures(values, gaps) {
  const ratios = [0];
  const curvatures = [0];
  for (let knot = 1; knot < values.length - 1; knot++) {
    const slopeAfter = (values[knot + 1] - values[knot]) / gaps[knot];
    const slopeBefore = (values[knot] - values[knot - 1]) / gaps[knot - 1];
    const pivot = 2 * (gaps[knot - 1] + gaps[knot]) - gaps[knot - 1] * ratios[knot - 1];
    ratios.push(gaps[knot] / pivot);
    curvatures.push((6 * (slopeAfter - slopeBefore) - gaps[knot - 1] * curvatures[knot - 1]) / pivot);
  }
  curvatures.push(0);
  for (let knot = values.length - 2; knot > 0; knot--) curvatures[knot] -= ratios[knot] * curvatures[knot + 1];
  return curvatures;
}

function sampleSpline(values, gaps) {
  const curvatures = solveCurvatures(values, gaps);
  const samples = [];
  for (const [knot, gap] of gaps.entries()) {
    for (let step = 0; step < SAMPLES_PER_SEGMENT; step++) {
      const after = step / SAMPLES_PER_SEGMENT;
      const before = 1 - after;
      const bend = (before ** 3 - before) * curvatures[knot] + (after ** 3 - after) * curvatures[knot + 1];
      samples.push(before * values[knot] + after * values[knot + 1] + (bend * gap ** 2) / 6);
    }
  }
  return [...samples, values.at(-1)];
}

/** Maps a position, in mm along the arch from the midline towards the left, to [left, posterior] coordinates. */
export class ArchCurve {
  constructor(controlPoints) {
    const gaps = controlPoints.slice(1).map((point, index) => getDistance(point, controlPoints[index]) || 1e-6);
    const [lefts, posteriors] = [0, 1].map((axis) => sampleSpline(controlPoints.map((point) => point[axis]), gaps));
    this.points = lefts.map((left, index) => [left, posteriors[index]]);
    const lengths = [0];
    for (let index = 1; index < this.points.length; index++) {
      lengths.push(lengths[index - 1] + getDistance(this.points[index - 1], this.points[index]));
    }
    const midlineLength = lengths[(lengths.length - 1) / 2];
    this.positions = lengths.map((length) => length - midlineLength);
  }

  /** Return the point at `position` and the unit normal towards the cheek. Beyond its ends the curve is straight. */
  locate(position) {
    const nextIndex = this.positions.findIndex((value) => value > position);
    const end = nextIndex < 0 ? this.positions.length - 1 : Math.max(nextIndex, 1);
    const [x, y] = this.points[end];
    const length = this.positions[end] - this.positions[end - 1];
    const tangentX = (x - this.points[end - 1][0]) / length;
    const tangentY = (y - this.points[end - 1][1]) / length;
    const distance = position - this.positions[end];
    return { point: [x + distance * tangentX, y + distance * tangentY, 0], normal: [tangentY, -tangentX, 0] };
  }
}
