// DOM helpers. Elements are built from nodes and text, so user-supplied text is never parsed as HTML.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path", "polyline", "circle", "text"]);
// Red is reserved for strokes that have a finding.
const STROKE_COLORS = ["#0072b2", "#c98500", "#009e73", "#965abe", "#3aa0dc", "#826432"];

export const FINDING_COLOR = "#d70000";
export const UNITS_PER_EM = 1000;

export function getElement(id) {
  return document.getElementById(id);
}

export function getStrokeColor(strokeIndex) {
  return STROKE_COLORS[strokeIndex % STROKE_COLORS.length];
}

export function createElement(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS(SVG_NAMESPACE, tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export function createTile(outline, caption) {
  const viewBox = `0 0 ${UNITS_PER_EM} ${UNITS_PER_EM}`;
  const path = createElement("path", { d: outline });
  const image = createElement("svg", { viewBox, "aria-hidden": "true" }, path);
  return createElement("button", { class: "tile", lang: "zh" }, image, createElement("span", {}, caption));
}

export function showMessage(text) {
  getElement("message").textContent = text;
}
