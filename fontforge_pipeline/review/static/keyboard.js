// Keyboard shortcuts. A shortcut clicks its button, so a disabled button disables its key too.

import { getElement } from "./dom.js";

const NUDGE_UNITS = 10;
const RADIUS_FACTOR = 1.1;
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SELECTION_OFFSETS = { "[": [-1, 0], "]": [1, 0], ",": [0, -1], ".": [0, 1] };
const RADIUS_FACTORS = { "-": 1 / RADIUS_FACTOR, "=": RADIUS_FACTOR };
const BUTTON_IDS = {
  Enter: "accept",
  a: "accept",
  c: "generate",
  i: "upload",
  u: "undo",
  y: "redo",
  r: "restore",
  Escape: "discard",
};

/** Return whether Enter belongs to the focused control. On the selected tile it accepts the glyph. */
function hasOwnEnterAction(element) {
  return element.matches("a, button") && !element.matches('.tile[aria-current="true"]');
}

function findButton(key, event) {
  if (event.ctrlKey || event.metaKey) {
    const historyButtonIds = { z: event.shiftKey ? "redo" : "undo", y: "redo" };
    return getElement(historyButtonIds[key]);
  }
  if (/^[1-9]$/.test(key)) {
    return getElement("candidates").children[Number(key) - 1];
  }
  return getElement(BUTTON_IDS[key]);
}

/** Run the shortcut of a key, and return whether there is one. */
function runShortcut(key, event, glyphList, strokeEditor) {
  const button = findButton(key, event);
  if (button) {
    if (!event.repeat) {
      button.click();
    }
  } else if (event.ctrlKey || event.metaKey) {
    return false;
  } else if (key in ARROW_DIRECTIONS && event.shiftKey) {
    const [directionX, directionY] = ARROW_DIRECTIONS[key];
    strokeEditor.nudgeHandle(directionX * NUDGE_UNITS, directionY * NUDGE_UNITS, event.repeat);
  } else if (key in ARROW_DIRECTIONS) {
    glyphList.moveSelection(...ARROW_DIRECTIONS[key]);
  } else if (key in SELECTION_OFFSETS) {
    strokeEditor.moveSelection(...SELECTION_OFFSETS[key]);
  } else if (key in RADIUS_FACTORS) {
    strokeEditor.scaleRadii(RADIUS_FACTORS[key], event.repeat);
  } else {
    return false;
  }
  return true;
}

export function bindShortcuts(glyphList, strokeEditor) {
  addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (event.altKey || event.isComposing || strokeEditor.isDragging) {
      return;
    }
    if (event.target.matches("input, select, textarea")) {
      if (key === "Escape") {
        event.target.blur();
      }
      return;
    }
    if (key === "Enter" && !event.repeat && hasOwnEnterAction(event.target)) {
      return;
    }
    if (runShortcut(key, event, glyphList, strokeEditor)) {
      event.preventDefault();
    }
  });
  // After a mouse click, Enter is the Accept shortcut instead of a second click on that button.
  addEventListener("click", (event) => {
    if (event.detail > 0 && document.activeElement.matches("button")) {
      document.activeElement.blur();
    }
  });
}
