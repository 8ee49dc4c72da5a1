// Pointer, wheel and keyboard input on a pane. Distances are in CSS pixels.

import { ARROW_DIRECTIONS, computeCentroid, computeDistance, computeOffset } from "../geometry.js";

const PRIMARY_BUTTON = 0;
const SECONDARY_BUTTON = 2;
const MIN_DRAG_DISTANCE_PX = 4; // a shorter movement is a click
const DIVIDER_HIT_DISTANCE_PX = 14;
const KEY_PAN_STEP_PX = 40;
const DRAG_PX_PER_BRIGHTNESS = 400;
const DRAG_PX_PER_CONTRAST = 200;
const WHEEL_PX_PER_ZOOM_DOUBLING = 400;

/**
 * Bind panning, zooming and the stage's tool to `pane`.
 * A drag with the secondary button calls `adjustWindow(pane, brightnessDelta, contrastDelta)`.
 */
export function bindGestures(stage, pane, adjustWindow) {
  const pointsByPointerId = new Map();
  let drag = null; // { move(screenPoint, offset), end(), hasMoved } while exactly one pointer is down

  function createDrag(button, startPoint) {
    if (button === SECONDARY_BUTTON) {
      return { move: (_, [dx, dy]) => adjustWindow(pane, -dy / DRAG_PX_PER_BRIGHTNESS, dx / DRAG_PX_PER_CONTRAST) };
    }
    const [width] = pane.size;
    const dividerX = (stage.pmFraction - 0.5) * width;
    if (stage.mode === "swipe" && Math.abs(startPoint[0] - dividerX) < DIVIDER_HIT_DISTANCE_PX) {
      return { move: ([x]) => stage.setPmFraction(x / width + 0.5) };
    }
    const toolDrag = button === PRIMARY_BUTTON && stage.tool?.startDrag?.(pane, pane.toImagePoint(startPoint));
    if (toolDrag) return { move: (point) => toolDrag.move(pane.toImagePoint(point)), end: toolDrag.end };
    return { move: (_, offset) => stage.panView(pane, offset) };
  }

  function applyPinch(previousPoints, points) {
    const centre = computeCentroid(points);
    const previousDistance = computeDistance(...previousPoints) || 1;
    stage.panView(pane, computeOffset(computeCentroid(previousPoints), centre));
    stage.zoomView(pane, computeDistance(...points) / previousDistance, centre);
  }

  const clickWithTool = (screenPoint) => stage.tool?.handleClick?.(pane, pane.toImagePoint(screenPoint));

  function handlePointerDown(event) {
    const point = pane.getScreenPoint(event);
    pane.element.setPointerCapture(event.pointerId);
    pointsByPointerId.set(event.pointerId, point);
    if (drag?.hasMoved) drag.end?.();
    drag = pointsByPointerId.size === 1 ? { ...createDrag(event.button, point), hasMoved: false } : null;
  }

  function handlePointerMove(event) {
    const previousPoint = pointsByPointerId.get(event.pointerId);
    const point = pane.getScreenPoint(event);
    stage.updateCrosshairs(pane, point);
    if (!previousPoint) return;
    if (drag && !drag.hasMoved && computeDistance(previousPoint, point) < MIN_DRAG_DISTANCE_PX) return;
    const previousPoints = [...pointsByPointerId.values()];
    pointsByPointerId.set(event.pointerId, point);
    if (pointsByPointerId.size === 2) applyPinch(previousPoints, [...pointsByPointerId.values()]);
    if (!drag) return;
    drag.hasMoved = true;
    drag.move(point, computeOffset(previousPoint, point));
  }

  function handlePointerEnd(event) {
    const isClick = drag && !drag.hasMoved && event.type === "pointerup" && event.button === PRIMARY_BUTTON;
    if (isClick) clickWithTool(pane.getScreenPoint(event));
    else if (drag?.hasMoved) drag.end?.();
    pointsByPointerId.delete(event.pointerId);
    drag = null;
  }

  function handleWheel(event) {
    event.preventDefault();
    stage.zoomView(pane, 2 ** (-event.deltaY / WHEEL_PX_PER_ZOOM_DOUBLING), pane.getScreenPoint(event));
  }

  function handleKeyDown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROW_DIRECTIONS) {
      event.preventDefault();
      const stepLength = event.shiftKey ? 1 : KEY_PAN_STEP_PX;
      stage.panView(pane, ARROW_DIRECTIONS[event.key].map((sign) => -sign * stepLength));
    } else if (event.key === "Enter") {
      event.preventDefault();
      clickWithTool([0, 0]);
    }
  }

  const addListener = (eventType, handler) => pane.element.addEventListener(eventType, handler, { passive: false });
  addListener("pointerdown", handlePointerDown);
  addListener("pointermove", handlePointerMove);
  addListener("pointerup", handlePointerEnd);
  addListener("pointercancel", handlePointerEnd);
  addListener("pointerleave", () => stage.updateCrosshairs(pane, null));
  addListener("contextmenu", (event) => event.preventDefault());
  addListener("wheel", handleWheel);
  addListener("keydown", handleKeyDown);
}
