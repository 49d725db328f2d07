// The page's entry point: connects the controls to the controller.

import { getOverview } from "./api.js";
import { ReviewController } from "./controller.js";
import { getElement, showMessage } from "./dom.js";
import { bindFilterControls } from "./glyph_filter.js";
import { bindShortcuts } from "./keyboard.js";
import { bindProofText, reloadProofFont } from "./proof.js";
import { getUrlParameter } from "./url_state.js";

function showError(error) {
  showMessage(error.message);
}

function bindButtons(controller) {
  const fileInput = getElement("file");
  const commands = {
    // The second click of a double click would apply to the next glyph.
    accept: (event) => event.detail > 1 || controller.acceptGlyph(),
    generate: () => controller.generateCandidates(),
    upload: () => fileInput.click(),
    discard: () => controller.discardDraft(),
    undo: () => controller.moveInHistory("undo", "redo"),
    redo: () => controller.moveInHistory("redo", "undo"),
    restore: () => controller.restoreGlyph(),
    download: () => controller.downloadSvg(),
  };
  for (const [id, command] of Object.entries(commands)) {
    getElement(id).addEventListener("click", command);
  }
  fileInput.addEventListener("change", () => {
    const [file] = fileInput.files;
    fileInput.value = "";
    if (file && controller.glyph) {
      controller.uploadFile(file);
    }
  });
}

async function startReview() {
  const overview = await getOverview();
  document.title = `${overview.font}: calli-font review`;
  getElement("font").textContent = overview.font;
  getElement("changed").hidden = !overview.has_earlier_build;
  getElement("score-help").textContent = overview.score_description;
  getElement("notes").textContent = overview.notes.join(" ");

  const controller = new ReviewController(overview);
  bindButtons(controller);
  bindShortcuts(controller.glyphList, controller.strokeEditor);
  bindFilterControls(() => controller.glyphList.applyFilters());
  bindProofText();
  addEventListener("focus", () => controller.synchronizeWithServer());
  addEventListener("beforeunload", (event) => {
    if (controller.tabState.drafts.size) {
      event.preventDefault(); // Drafts survive a reload, but not closing the tab.
    }
  });
  await Promise.all([controller.glyphList.applyFilters(getUrlParameter("glyph")), reloadProofFont()]);
}

addEventListener("unhandledrejection", (event) => {
  showError(event.reason);
  event.preventDefault();
});
startReview().catch(showError);
