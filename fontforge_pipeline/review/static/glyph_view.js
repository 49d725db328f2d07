// Draws the selected glyph's thumbnails, scores and alternates. This module has no state.

import { FINDING_COLOR, createElement, createTile, getElement, getStrokeColor } from "./dom.js";

function drawOutline(svgId, outline) {
  getElement(svgId).replaceChildren(createElement("path", { d: outline ?? "" }));
}

function showSentences(listId, sentences) {
  getElement(listId).replaceChildren(...sentences.map((sentence) => createElement("li", {}, sentence)));
}

function describeSavedState(glyph) {
  return glyph.action ? `Decided: ${glyph.action}` : "As built";
}

/** Show the saved `glyph` or, if `draftView` is not null, that draft beside it. */
export function showRevision(glyph, draftView) {
  const revision = draftView ?? glyph;
  drawOutline("preview", revision.outline);
  getElement("state").textContent = draftView ? "Draft" : describeSavedState(glyph);
  drawOutline("saved", glyph.outline);
  getElement("saved-state").textContent = describeSavedState(glyph);
  getElement("saved-figure").hidden = !draftView;
  drawOutline("earlier", glyph.earlier_outline);
  getElement("earlier-figure").hidden = !glyph.earlier_outline;
  const scoreText = revision.score?.toFixed(2) ?? "";
  getElement("title").textContent = `${glyph.key} ${scoreText} ${revision.status}`;
  getElement("summary").textContent = revision.summary.join(" ");
  showSentences("findings", revision.findings.map((finding) => finding.message));
  showMetrics(revision);
  drawReference(glyph.reference, revision.findings);
}

function drawReference(strokeOutlines, findings) {
  const flaggedIndices = new Set(findings.map((finding) => finding.stroke - 1));
  const paths = strokeOutlines.map((outline, index) =>
    createElement("path", { d: outline, fill: flaggedIndices.has(index) ? FINDING_COLOR : getStrokeColor(index) }),
  );
  getElement("reference").replaceChildren(...paths);
}

function showMetrics({ metrics = {}, low_scores: lowScores = [] }) {
  showSentences("low-scores", lowScores);
  const tables = Object.entries(metrics).map(([level, columns]) => createMetricTable(level, columns));
  getElement("levels").replaceChildren(...tables);
}

function createMetricTable(level, columns) {
  const headers = columns.map(({ name, description }) => createElement("th", { title: description }, name));
  const rows = columns[0].scores.map((_, partIndex) => {
    const rowHeader = createElement("th", {}, level === "stroke" ? `● ${partIndex + 1}` : "");
    rowHeader.style.color = getStrokeColor(partIndex);
    const cells = columns.map(({ scores, low_indices: lowIndices }) =>
      createElement("td", { class: lowIndices.includes(partIndex) ? "low" : "" }, scores[partIndex].toFixed(2)),
    );
    return createElement("tr", {}, rowHeader, ...cells);
  });
  const headerRow = createElement("tr", {}, createElement("th", {}, level), ...headers);
  return createElement("table", {}, headerRow, ...rows);
}

/** Show the character's other forms; onSelect(key) opens one. */
export function showAlternates(glyph, onSelect) {
  const tiles = glyph.other_forms.map((form) => {
    const tile = createTile(form.outline, `${form.key} ${form.action ?? "as built"}`);
    tile.dataset.form = form.key;
    tile.classList.toggle("decided", Boolean(form.action));
    tile.addEventListener("click", () => onSelect(form.key));
    return tile;
  });
  getElement("form-tiles").replaceChildren(...tiles);
  getElement("forms").hidden = !tiles.length;
}

/** Show candidate drafts; onSelect(candidate) previews one. */
export function showCandidates(candidates, onSelect) {
  const tiles = candidates.map((candidate, index) => {
    const tile = createTile(candidate.outline, `${index + 1}: ${candidate.score?.toFixed(2) ?? candidate.status}`);
    tile.dataset.draftId = candidate.draft_id;
    tile.classList.add(candidate.status);
    tile.addEventListener("click", () => onSelect(candidate));
    return tile;
  });
  getElement("candidates").replaceChildren(...tiles);
}

export function highlightCandidate(draftId) {
  for (const tile of getElement("candidates").children) {
    tile.setAttribute("aria-current", tile.dataset.draftId === String(draftId));
  }
}
