// The review server's HTTP interface. server.py has the routes.

const CONFLICT_STATUS = 409;

/** The glyph's revision on disk differs from the one that the request expected. */
export class ConflictError extends Error {}

async function sendRequest(method, url, body) {
  const isFile = body instanceof File;
  let response;
  try {
    response = await fetch(url, {
      method,
      headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
      body: isFile ? body : JSON.stringify(body),
    });
  } catch (cause) {
    throw new Error("The review server does not respond. Run `calli-font review` again.", { cause });
  }
  if (response.ok) {
    return response.json();
  }
  const { error } = await response.json().catch(() => ({}));
  const ErrorType = response.status === CONFLICT_STATUS ? ConflictError : Error;
  throw new ErrorType(error ?? `The request failed with HTTP status ${response.status}.`);
}

function getGlyphUrl(key) {
  return `api/glyphs/${encodeURIComponent(key)}`;
}

export function getOverview() {
  return sendRequest("GET", "api/overview");
}

export function getOutlines(keys) {
  return sendRequest("GET", `api/outlines?${new URLSearchParams(keys.map((key) => ["key", key]))}`);
}

export async function findCharsWithComponent(component) {
  const { chars } = await sendRequest("GET", `api/chars?${new URLSearchParams({ component })}`);
  return new Set(chars);
}

export function getGlyph(key) {
  return sendRequest("GET", getGlyphUrl(key));
}

export function getStrokes(key) {
  return sendRequest("GET", `${getGlyphUrl(key)}/strokes`);
}

export async function createCandidates(key) {
  const { candidates } = await sendRequest("POST", `${getGlyphUrl(key)}/candidates`);
  return candidates;
}

export function createEdit(key, strokes) {
  return sendRequest("POST", `${getGlyphUrl(key)}/edits`, { strokes });
}

export function createUpload(key, file) {
  return sendRequest("POST", `${getGlyphUrl(key)}/uploads?${new URLSearchParams({ name: file.name })}`, file);
}

export function getDraft(draftId) {
  return sendRequest("GET", `api/drafts/${draftId}`);
}

export function getSvgUrl(key, draftId) {
  return draftId ? `api/drafts/${draftId}/svg` : `${getGlyphUrl(key)}/svg`;
}

export function saveDecision(key, expectedRevision, draftId) {
  const body = { expected_revision: expectedRevision, draft_id: draftId };
  return sendRequest("PUT", `${getGlyphUrl(key)}/decision`, body);
}

export function deleteDecision(key, expectedRevision) {
  return sendRequest("DELETE", `${getGlyphUrl(key)}/decision`, { expected_revision: expectedRevision });
}

export function revertGlyph(key, expectedRevision, targetRevision) {
  const body = { expected_revision: expectedRevision, target_revision: targetRevision };
  return sendRequest("PUT", `${getGlyphUrl(key)}/revision`, body);
}

export function waitForFontUpdate() {
  return sendRequest("POST", "api/font-updates");
}
