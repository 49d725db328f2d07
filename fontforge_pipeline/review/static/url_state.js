// The filters, the selected glyph and the proof text, kept in the URL fragment across reloads.

// Browsers reject frequent calls of history.replaceState; Safari allows 100 in 30 seconds.
const MIN_WRITE_INTERVAL_MS = 350;

const parameters = new URLSearchParams(location.hash.slice(1));
let throttleTimer = null;

export function getUrlParameter(name) {
  return parameters.get(name);
}

export function setUrlParameter(name, value, defaultValue = "") {
  if (value === defaultValue) {
    parameters.delete(name);
  } else {
    parameters.set(name, value);
  }
  if (throttleTimer === null) {
    writeFragment();
  }
}

function writeFragment() {
  throttleTimer = null;
  if (location.hash.slice(1) !== parameters.toString()) {
    history.replaceState(null, "", `#${parameters}`);
    throttleTimer = setTimeout(writeFragment, MIN_WRITE_INTERVAL_MS);
  }
}

// Only an edit in the address bar fires this event.
addEventListener("hashchange", () => location.reload());
