// The controls that filter and order the glyph list.

import { findCharsWithComponent } from "./api.js";
import { getElement } from "./dom.js";
import { getUrlParameter, setUrlParameter } from "./url_state.js";

const CONTROL_DEFAULTS = { order: "worst", show: "all", component: "", text: "" };
const SAMPLE_SIZE = 100;
const PASSING_STATUSES = new Set(["pass", "repaired"]);
const ROW_PREDICATES = new Map([
  ["all", () => true],
  ["undecided", (row) => !row.action],
  ["decided", (row) => Boolean(row.action)],
  ["drafts", (row) => row.hasDraft],
  ["flagged", (row) => row.status === "flagged"],
  ["unchecked", (row) => row.status === "unchecked"],
  ["changed", (row) => row.changed],
]);

/** Restore the controls from the URL, and call onChange whenever the user changes one. */
export function bindFilterControls(onChange) {
  for (const [id, defaultValue] of Object.entries(CONTROL_DEFAULTS)) {
    const control = getElement(id);
    control.value = getUrlParameter(id) ?? defaultValue;
    control.value ||= defaultValue; // A select element rejects an unknown value.
    const handleInput = (event) => {
      if (!event.isComposing) {
        setUrlParameter(id, control.value, defaultValue);
        onChange();
      }
    };
    control.addEventListener("input", handleInput);
    control.addEventListener("compositionend", handleInput);
  }
  getElement("order").addEventListener("input", resetSampleSeed, { capture: true });
  getElement("clear-filters").addEventListener("click", () => {
    for (const [id, defaultValue] of Object.entries(CONTROL_DEFAULTS)) {
      getElement(id).value = defaultValue;
      setUrlParameter(id, defaultValue, defaultValue);
    }
    resetSampleSeed();
    onChange();
  });
}

function resetSampleSeed() {
  const [seed] = crypto.getRandomValues(new Uint16Array(1));
  setUrlParameter("seed", getElement("order").value === "sample" ? String(seed) : "");
}

/** Return the predicate that the controls describe. */
export async function buildRowPredicate() {
  const [component] = getElement("component").value.trim();
  const textChars = new Set(getElement("text").value.trim());
  const category = getElement("show").value;
  const isInCategory = ROW_PREDICATES.get(category) ?? ((row) => row.rules.includes(category));
  const componentChars = component ? await findCharsWithComponent(component) : null;
  return (row) => {
    const [char] = row.key;
    return isInCategory(row) && (componentChars?.has(char) ?? true) && (!textChars.size || textChars.has(char));
  };
}

/** Return `rows`, which are sorted worst first, in the selected order. */
export function orderRows(rows) {
  const order = getElement("order").value;
  if (order === "common") {
    return rows.toSorted((first, second) => first.rank - second.rank || (first.key < second.key ? -1 : 1));
  }
  if (order === "sample") {
    const seed = Number(getUrlParameter("seed"));
    return rows
      .filter((row) => PASSING_STATUSES.has(row.status))
      .sort((first, second) => hashKey(first.key, seed) - hashKey(second.key, seed))
      .slice(0, SAMPLE_SIZE);
  }
  return rows;
}

/** A seeded multiply-xorshift hash, so that a reload shows the same random sample. */
function hashKey(key, seed) {
  const multiplier = 0x9e3779b1; // 2 ** 32 divided by the golden ratio.
  let hash = Math.imul(seed + 1, multiplier);
  for (const char of key) {
    hash = Math.imul(hash ^ char.codePointAt(0), multiplier);
    hash = Math.imul(hash ^ (hash >>> 16), multiplier);
  }
  return hash >>> 0;
}
