// 2D geometry. A point is [x, y] with pixel centres at integer coordinates, as on the server.
// A polygon is an array of points, implicitly closed. A box is { left, top, right, bottom }.

/** Unit vectors in screen coordinates, by KeyboardEvent.key. */
export const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Convert the rows of a 2 x 3 affine matrix to a DOMMatrix. */
export const createMatrixFromRows = ([[a, c, e], [b, d, f]]) => new DOMMatrix([a, b, c, d, e, f]);

/** Apply an affine matrix, given by its DOMMatrix coefficients, to a point. */
export const transformPoint = ([x, y], { a, b, c, d, e, f }) => [a * x + c * y + e, b * x + d * y + f];

/** Return the determinant of an affine matrix's linear part. It is negative for a reflection. */
export const computeDeterminant = ({ a, b, c, d }) => a * d - b * c;

/** Return the geometric mean of the two scale factors of `matrix`. */
export const computeScale = (matrix) => Math.sqrt(Math.abs(computeDeterminant(matrix)));

/** Return the vector from `start` to `end`. */
export const computeOffset = (start, end) => [end[0] - start[0], end[1] - start[1]];

/** Return the Euclidean distance between two points. */
export const computeDistance = (start, end) => Math.hypot(...computeOffset(start, end));

/** Limit `value` to the range [min, max]. */
export const clamp = (value, min, max) => Math.min(max, Math.max(min, value));

/** Return the axis-aligned bounding box of `points`. */
export function computeBounds(points) {
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
}

/** Return the four corners of a rectangle, clockwise from the top left. */
export const createRectangle = (left, top, right, bottom) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];

/** Return the intersection of two boxes, or null if it has no area. */
export function intersectBoxes(first, second) {
  const left = Math.max(first.left, second.left);
  const right = Math.min(first.right, second.right);
  const top = Math.max(first.top, second.top);
  const bottom = Math.min(first.bottom, second.bottom);
  return left < right && top < bottom ? { left, top, right, bottom } : null;
}

/** Return the arithmetic mean of `points`. */
export const computeCentroid = (points) =>
  [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

/** Return the total edge length of `polygon`. */
export const computePerimeter = (polygon) =>
  polygon.reduce((sum, point, index) => sum + computeDistance(point, polygon.at(index - 1)), 0);

/** Return a copy of `points` translated by [dx, dy]. */
export const translatePoints = (points, [dx, dy]) => points.map(([x, y]) => [x + dx, y + dy]);

/** Return whether [x, y] is inside `polygon`, by ray casting with the even-odd rule. */
export function containsPoint(polygon, [x, y]) {
  let isInside = false;
  polygon.forEach(([startX, startY], index) => {
    const [endX, endY] = polygon.at(index - 1);
    const spansRay = (startY > y) !== (endY > y);
    if (!spansRay) return;
    const crossingX = startX + ((endX - startX) * (y - startY)) / (endY - startY);
    if (x < crossingX) isInside = !isInside;
  });
  return isInside;
}

/** Return `polygon` with vertices inserted so that no edge is longer than `maxEdgeLength`. */
export function subdividePolygon(polygon, maxEdgeLength) {
  return polygon.flatMap((start, index) => {
    const end = polygon[(index + 1) % polygon.length];
    const [dx, dy] = computeOffset(start, end);
    const segmentCount = Math.ceil(Math.hypot(dx, dy) / maxEdgeLength);
    return Array.from({ length: segmentCount }, (_, segment) => [
      start[0] + (dx * segment) / segmentCount,
      start[1] + (dy * segment) / segmentCount,
    ]);
  });
}

/**
 * Return `polygon` with the vertex at `vertexIndex` displaced by [dx, dy].
 * Vertices within the arc length `radius` of it are displaced too, with a raised-cosine falloff.
 */
export function deformPolygon(polygon, vertexIndex, [dx, dy], radius) {
  const arcLengths = [0];
  polygon.forEach((point, index) => {
    const nextPoint = polygon[(index + 1) % polygon.length];
    arcLengths.push(arcLengths[index] + computeDistance(point, nextPoint));
  });
  const perimeter = arcLengths.at(-1);
  return polygon.map(([x, y], index) => {
    const arcDistance = Math.abs(arcLengths[index] - arcLengths[vertexIndex]);
    const relativeDistance = Math.min(arcDistance, perimeter - arcDistance, radius) / radius;
    const weight = (1 + Math.cos(Math.PI * relativeDistance)) / 2;
    return [x + weight * dx, y + weight * dy];
  });
}
