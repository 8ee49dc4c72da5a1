// Points of concordance. The server renders one list row for each, and the markers are derived from those rows.

import { bindActions } from "./controls.js";
import { bindNotes } from "./notes.js";
import { PairPicker } from "./pair-picker.js";
import { sendRequest, wrapWithErrorNotice } from "./requests.js";
import { createMarker } from "./stage-image.js";

const section = document.getElementById("points");
const pointList = section.querySelector("ol");
const parseNumbers = (text) => text.split(",").map(Number);

bindNotes(pointList); // on import, because a note can be typed while the radiographs are still loading

/** Draw a marker on `stage` for each point, and bind the controls that show and add points. */
export function bindPoints(stage) {
  const markerLayers = stage.images.map((image) => image.addLayer("marked"));

  function updateMarkers() {
    const rows = [...pointList.querySelectorAll("[data-pm]")];
    stage.images.forEach(({ side }, imageIndex) => {
      const markers = rows.map(({ dataset }) => {
        const marker = createMarker(parseNumbers(dataset[side]), dataset.label, dataset.kind);
        marker.dataset.frame = parseNumbers(dataset.frames)[imageIndex];
        return marker;
      });
      markerLayers[imageIndex].replaceChildren(...markers);
    });
    stage.requestRender();
  }

  function showPoint(button) {
    const { pm, am, frames } = button.closest("li").dataset;
    stage.playback?.pauseAtFrames(parseNumbers(frames));
    stage.centreViews({ pm: parseNumbers(pm), am: parseNumbers(am) });
  }

  new MutationObserver(updateMarkers).observe(pointList, { childList: true });
  updateMarkers();
  bindActions(section, { show: showPoint });
  const markButton = section.querySelector("[data-do=mark]");
  if (markButton) bindPointCreation(stage, markButton);
}

function bindPointCreation(stage, markButton) {
  const picker = new PairPicker(stage, section, markButton, wrapWithErrorNotice(addPoint));

  async function addPoint(pair) {
    const response = await sendRequest(section.dataset.url, "POST", picker.buildRequestFields([pair]));
    pointList.insertAdjacentHTML("beforeend", await response.text());
    const row = pointList.lastElementChild;
    htmx.process(row);
    row.querySelector("[name=note]").focus();
  }

  pointList.addEventListener("submit", () => stage.activePane.element.focus());
}
