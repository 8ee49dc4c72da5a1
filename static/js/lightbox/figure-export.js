// Saves the stage as a PNG figure, with its visible overlays and a legend that states how each image is displayed.

import { createElement } from "../elements.js";
import { sendRequest } from "./requests.js";

const PIXEL_RATIO = 2; // figure pixels per CSS pixel
const MARGIN_PX = 8;
const LINE_HEIGHT_PX = 18;
const FONT = "13px sans-serif";
// An SVG that is drawn as an image has no stylesheet, so these computed styles become attributes.
const SVG_PROPERTIES = `display fill fill-opacity opacity stroke stroke-width stroke-opacity stroke-dasharray
  stroke-linejoin paint-order vector-effect font-family font-size font-style font-weight text-anchor
  dominant-baseline`.split(/\s+/);

const getText = (element) => element.textContent.trim().replace(/\s+/g, " ");

/** Log the export of each image of `stage`, and download the figure. `container` supplies the title and legend. */
export async function exportFigure(stage, container) {
  for (const { figure } of stage.images) await sendRequest(figure.dataset.export, "POST");
  const canvas = await renderFigure(stage, listLegendParagraphs(stage, container));
  const blob = await new Promise((resolve) => canvas.toBlob(resolve));
  const [pageTitle] = document.title.split(" · ");
  const link = createElement("a", { href: URL.createObjectURL(blob), download: `${pageTitle}.png` });
  link.click();
  URL.revokeObjectURL(link.href);
}

function listLegendParagraphs(stage, container) {
  const captions = stage.images.map(({ figure, bitmap }) => {
    const [side, ...details] = [...figure.querySelectorAll("figcaption > :not([data-zoom])")].map(getText);
    if (bitmap.brightness || bitmap.contrast) details.push("brightness and contrast adjusted");
    return `${side}: ${details.filter(Boolean).join("; ")}`;
  });
  const findTexts = (selector) => [...container.querySelectorAll(selector)].map(getText);
  const alignmentOverrides = findTexts("[aria-pressed=true]:is([data-do=unwarp], [data-do=as-filed])");
  const views = [...findTexts("[aria-pressed=true]:is([data-mode], [data-layer]:enabled)"), ...alignmentOverrides];
  const alignmentParagraphs = alignmentOverrides.length ? [] : findTexts("[data-account]");
  const viewParagraphs = views.length ? [`View: ${views.join(", ")}.`] : [];
  return [...findTexts("h1"), ...captions, ...viewParagraphs, ...alignmentParagraphs];
}

async function renderFigure(stage, paragraphs) {
  const displayPanes = stage.isSideBySide ? stage.panes : [stage.mainPane];
  const [paneWidth, paneHeight] = stage.mainPane.size;
  const width = displayPanes.length * (paneWidth + MARGIN_PX) - MARGIN_PX;
  const canvas = createElement("canvas");
  const context = canvas.getContext("2d");
  context.font = FONT;
  const lines = paragraphs.flatMap((paragraph) => wrapText(context, paragraph, width - 2 * MARGIN_PX));
  const height = paneHeight + lines.length * LINE_HEIGHT_PX + 2 * MARGIN_PX;
  canvas.width = width * PIXEL_RATIO;
  canvas.height = height * PIXEL_RATIO;
  context.scale(PIXEL_RATIO, PIXEL_RATIO);
  context.fillStyle = "#fff";
  context.fillRect(0, 0, width, height);
  context.fillStyle = "#000";
  context.font = FONT;
  lines.forEach((line, index) => context.fillText(line, MARGIN_PX, paneHeight + (index + 1) * LINE_HEIGHT_PX));

  // Everything is read before the first await, so that a flicker cannot change sides in between.
  stage.renderPanes(PIXEL_RATIO);
  const getLeft = (pane) => Math.max(displayPanes.indexOf(pane), 0) * (paneWidth + MARGIN_PX);
  for (const pane of displayPanes) {
    context.fillRect(getLeft(pane), 0, paneWidth, paneHeight);
    context.drawImage(pane.canvas, getLeft(pane), 0, paneWidth, paneHeight);
  }
  const overlays = await Promise.all(stage.panes.map(({ svg }) => rasterizeSvg(svg, paneWidth, paneHeight)));
  stage.panes.forEach((pane, index) => {
    context.save();
    if (stage.mode === "swipe") {
      const dividerX = stage.pmFraction * paneWidth;
      const [left, right] = pane.image.side === "pm" ? [0, dividerX] : [dividerX, paneWidth];
      context.clip(new Path2D(`M${left},0H${right}V${paneHeight}H${left}Z`));
    }
    context.drawImage(overlays[index], getLeft(pane), 0, paneWidth, paneHeight);
    context.restore();
  });
  stage.requestRender();
  return canvas;
}

/** Return a decoded image of `svg` as it is displayed, without the pointer's crosshair. */
async function rasterizeSvg(svg, width, height) {
  const clone = svg.cloneNode(true);
  const clonedElements = clone.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of SVG_PROPERTIES) clonedElements[index].setAttribute(name, style.getPropertyValue(name));
  });
  clone.querySelector(".echo").remove();
  clone.setAttribute("width", width);
  clone.setAttribute("height", height);
  const markup = new XMLSerializer().serializeToString(clone);
  const image = createElement("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  await image.decode();
  return image;
}

/** Split `text` at spaces into lines of at most `maxWidth` in the font of `context`. */
function wrapText(context, text, maxWidth) {
  const lines = [];
  for (const word of text.split(" ")) {
    const extendedLine = `${lines.at(-1)} ${word}`;
    if (lines.length && context.measureText(extendedLine).width <= maxWidth) lines[lines.length - 1] = extendedLine;
    else lines.push(word);
  }
  return lines;
}
