// The proof text, set horizontally and vertically in the font file under review.

import { waitForFontUpdate } from "./api.js";
import { getElement } from "./dom.js";
import { getUrlParameter, setUrlParameter } from "./url_state.js";

let updateRequestId = 0;

export function bindProofText() {
  const input = getElement("proof");
  input.value = getUrlParameter("proof") ?? input.defaultValue;
  const showProofText = () => {
    getElement("horizontal-proof").textContent = input.value;
    getElement("vertical-proof").textContent = input.value;
    setUrlParameter("proof", input.value, input.defaultValue);
  };
  input.addEventListener("input", showProofText);
  showProofText();
}

/** Wait until the font file has every decision, then set the proof in it. */
export async function reloadProofFont(pendingText = "") {
  const requestId = ++updateRequestId;
  const status = getElement("saving");
  status.textContent = pendingText;
  try {
    await waitForFontUpdate();
  } catch (error) {
    status.textContent = "The decisions are saved, but the font is not updated.";
    throw error;
  }
  if (requestId !== updateRequestId) {
    return;
  }
  const fontFace = await new FontFace("reviewed", `url(font?${Date.now()})`).load();
  if (requestId === updateRequestId) {
    document.fonts.clear();
    document.fonts.add(fontFace);
    status.textContent = "The font is up to date.";
  }
}
