// The state of the selected glyph, and the commands that change it.

import * as api from "./api.js";
import { createElement, getElement, showMessage } from "./dom.js";
import { GlyphList } from "./glyph_list.js";
import { highlightCandidate, showAlternates, showCandidates, showRevision } from "./glyph_view.js";
import { reloadProofFont } from "./proof.js";
import { StrokeEditor } from "./stroke_editor.js";
import { TabState, isDraftEntry } from "./tab_state.js";

// Consecutive nudges within this delay are rendered once.
const RENDER_DELAY_MS = 250;
// A glyph that appears without the user selecting it cannot be decided during this time.
const MIN_DISPLAY_TIME_MS = 250;
// Strokes take a network pass, which is skipped for glyphs that the selection only passes over.
const STROKE_REQUEST_DELAY_MS = 40;

function waitMilliseconds(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}

export class ReviewController {
  constructor(overview) {
    this.maxUploadBytes = overview.max_upload_bytes;
    this.tabState = new TabState();
    this.glyphList = new GlyphList(overview.glyphs, (key) => this.openGlyph(key));
    this.strokeEditor = new StrokeEditor((strokes, isContinuation) => this.editStrokes(strokes, isContinuation));
    this.glyph = null; // The selected glyph as the server last described it; null while it loads.
    this.isDisplayed = false; // Whether the page shows what Accept would save.
    this.isAutomaticSelection = false;
    this.viewRequestId = 0; // A response is dropped if a later request has changed the view.
    this.draftViews = new WeakMap();
    this.pendingCommandCount = 0;
    this.commandQueue = Promise.resolve();
    this.glyphList.updateRows([...this.tabState.drafts.keys()].map((key) => ({ key, hasDraft: true })));
  }

  get draft() {
    return this.glyph && this.tabState.getDraft(this.glyph.key);
  }

  updateControls() {
    const isIdle = this.glyph !== null && this.pendingCommandCount === 0;
    const hasEntry = (stackName) => Boolean(this.tabState.peekEntry(stackName, this.glyphList.selectedKey));
    const enabledStates = {
      accept: isIdle && this.isDisplayed,
      restore: isIdle && this.isDisplayed && this.glyph.action && !this.draft,
      generate: isIdle,
      upload: isIdle,
      download: isIdle,
      discard: isIdle && this.draft,
      undo: this.pendingCommandCount > 0 || hasEntry("undo"),
      redo: this.pendingCommandCount > 0 || hasEntry("redo"),
    };
    for (const [id, isEnabled] of Object.entries(enabledStates)) {
      getElement(id).disabled = !isEnabled;
    }
    getElement("accept-label").textContent = this.draft ? "Keep draft" : "Accept";
    this.strokeEditor.isEnabled = isIdle;
  }

  /** Run commands one at a time. Accept is disabled meanwhile, so its key presses are never queued. */
  async enqueueCommand(command) {
    this.pendingCommandCount += 1;
    this.updateControls();
    showMessage("");
    const result = this.commandQueue.then(command);
    this.commandQueue = result.catch(() => {});
    try {
      await result;
    } finally {
      this.pendingCommandCount -= 1;
      this.updateControls();
    }
  }

  async openGlyph(key) {
    const requestId = ++this.viewRequestId;
    const minDisplayTimeMs = this.isAutomaticSelection ? MIN_DISPLAY_TIME_MS : 0;
    if (!this.isAutomaticSelection) {
      showMessage("");
    }
    this.glyph = null;
    this.isDisplayed = false;
    this.strokeEditor.setStrokes([]);
    showCandidates([]);
    getElement("selection").hidden = key === null;
    getElement("forms").hidden ||= key === null;
    this.updateControls();
    const glyph = key && (await api.getGlyph(key));
    if (glyph && requestId === this.viewRequestId) {
      this.glyph = glyph;
      this.updateRow(glyph);
      this.drawRevision(null);
      showAlternates(glyph, (formKey) => this.glyphList.selectGlyph(formKey));
      await this.refreshView(minDisplayTimeMs);
    }
  }

  /** Select a glyph, or the next one if key is null, on behalf of the page rather than the user. */
  selectAutomatically(key) {
    this.isAutomaticSelection = true;
    if (key !== null || !this.glyphList.moveSelection(1, 0)) {
      this.glyphList.selectGlyph(key ?? this.glyphList.selectedKey);
    }
    this.isAutomaticSelection = false;
  }

  updateRow({ key, action, changed, outline }) {
    this.glyphList.updateRows([{ key, action, changed, outline, hasDraft: this.tabState.drafts.has(key) }]);
  }

  drawRevision(draftView) {
    const { outline, findings } = draftView ?? this.glyph;
    showRevision(this.glyph, draftView);
    highlightCandidate(draftView?.draft_id);
    this.strokeEditor.setOutline(outline, findings);
  }

  /** Show the selected glyph's draft, or else the saved glyph, and then enable Accept. */
  async refreshView(minDisplayTimeMs = 0) {
    const requestId = ++this.viewRequestId;
    const { glyph, draft } = this;
    this.isDisplayed = false;
    this.strokeEditor.setStrokes([]);
    this.updateControls();
    const draftView = draft && (await this.loadDraftView(glyph.key, draft));
    if (requestId !== this.viewRequestId) {
      return;
    }
    this.drawRevision(draftView);
    this.strokeEditor.setStrokes(draft?.strokes ?? (draftView ?? glyph).strokes ?? []);
    const enableAccept = () => {
      if (requestId === this.viewRequestId) {
        this.isDisplayed = true;
        this.updateControls();
      }
    };
    if (minDisplayTimeMs) {
      setTimeout(enableAccept, minDisplayTimeMs);
    } else {
      enableAccept();
    }
    if (!draft && !glyph.strokes) {
      await this.loadStrokes(glyph, requestId);
    }
  }

  async loadStrokes(glyph, requestId) {
    await waitMilliseconds(STROKE_REQUEST_DELAY_MS);
    const { revision, ...strokeFields } = requestId === this.viewRequestId ? await api.getStrokes(glyph.key) : {};
    if (revision === glyph.revision && requestId === this.viewRequestId) {
      Object.assign(glyph, strokeFields);
      this.drawRevision(null);
      this.strokeEditor.setStrokes(glyph.strokes);
    }
  }

  /** Return the server's rendering of a draft, requesting it once. */
  loadDraftView(key, draft) {
    if (!this.draftViews.has(draft)) {
      const request = draft.strokes ? api.createEdit(key, draft.strokes) : api.getDraft(draft.id);
      request.catch(() => this.draftViews.delete(draft));
      this.draftViews.set(draft, request);
    }
    return this.draftViews.get(draft);
  }

  /** Set the draft of `glyph` as an undoable change; `content` is null, {strokes} or {id}. */
  setDraft(glyph, content, isContinuation = false) {
    const baseRevision = this.tabState.getDraft(glyph.key)?.baseRevision ?? glyph.revision;
    const inverseEntry = this.tabState.swapDraft(glyph.key, content && { ...content, baseRevision });
    if (!isContinuation || !inverseEntry.draft) {
      this.tabState.recordChange(inverseEntry);
    }
    this.glyphList.updateRows([{ key: glyph.key, hasDraft: content !== null }]);
    showMessage("");
    this.updateControls();
  }

  async editStrokes(strokes, isContinuation) {
    const requestId = ++this.viewRequestId;
    this.isDisplayed = true; // The editor shows the moved strokes, and Accept waits for their rendering.
    this.setDraft(this.glyph, { strokes }, isContinuation);
    await waitMilliseconds(RENDER_DELAY_MS);
    const draftView = requestId === this.viewRequestId && (await this.loadDraftView(this.glyph.key, this.draft));
    if (requestId === this.viewRequestId) {
      this.drawRevision(draftView);
    }
  }

  async previewDraft(glyph, draftView) {
    this.setDraft(glyph, { id: draftView.draft_id });
    this.draftViews.set(this.tabState.getDraft(glyph.key), Promise.resolve(draftView));
    if (this.glyph?.key === glyph.key) {
      await this.refreshView();
    }
  }

  discardDraft() {
    this.setDraft(this.glyph, null);
    return this.refreshView();
  }

  async generateCandidates() {
    const { glyph } = this;
    getElement("candidates").replaceChildren(createElement("p", {}, "Generating candidates…"));
    let candidates = [];
    try {
      candidates = await api.createCandidates(glyph.key);
    } finally {
      if (this.glyph === glyph) {
        showCandidates(candidates, (candidate) => this.pendingCommandCount || this.previewDraft(glyph, candidate));
      }
    }
  }

  uploadFile(file) {
    const { glyph } = this;
    return this.enqueueCommand(async () => {
      if (file.size > this.maxUploadBytes) {
        throw new Error(`${file.name} is larger than the upload limit of ${this.maxUploadBytes / 1e6} MB.`);
      }
      await this.previewDraft(glyph, await api.createUpload(glyph.key, file));
    });
  }

  async downloadSvg() {
    const { glyph, draft } = this;
    const draftView = draft && (await this.loadDraftView(glyph.key, draft));
    createElement("a", { href: api.getSvgUrl(glyph.key, draftView?.draft_id), download: "" }).click();
  }

  acceptGlyph() {
    const { glyph, draft } = this;
    const expectedRevision = draft?.baseRevision ?? glyph.revision;
    return this.enqueueSave(glyph.key, async () => {
      const draftView = draft && (await this.loadDraftView(glyph.key, draft));
      const savedGlyph = await api.saveDecision(glyph.key, expectedRevision, draftView?.draft_id ?? null);
      this.tabState.recordDecision(glyph.key, expectedRevision, savedGlyph.revision);
      this.finishSave(savedGlyph);
      if (this.glyphList.selectedKey === glyph.key) {
        this.selectAutomatically(null);
      }
    });
  }

  restoreGlyph() {
    const { key, revision } = this.glyph;
    return this.enqueueSave(key, async () => {
      const savedGlyph = await api.deleteDecision(key, revision);
      this.tabState.recordDecision(key, revision, savedGlyph.revision);
      this.finishSave(savedGlyph);
      this.selectAutomatically(key);
    });
  }

  enqueueSave(key, command) {
    return this.enqueueCommand(async () => {
      try {
        await command();
      } catch (error) {
        if (!(error instanceof api.ConflictError)) {
          throw error;
        }
        await this.reportConflict(key, error);
      }
    });
  }

  /** Show the glyph's current state. A draft is kept, and saving it again replaces that state. */
  async reportConflict(key, error) {
    const draft = this.tabState.getDraft(key);
    if (draft) {
      const { revision } = await api.getGlyph(key);
      this.tabState.swapDraft(key, { ...draft, baseRevision: revision });
    }
    this.selectAutomatically(key);
    const advice = draft ? "Keep your draft to replace that change, or discard it." : "It is shown as it is now.";
    showMessage(`${error.message} ${advice}`);
  }

  finishSave(savedGlyph) {
    this.updateRow(savedGlyph);
    reloadProofFont("The decision is saved. Updating the font…");
  }

  /** Apply the next entry of the undo or redo stack, and push its inverse onto the other stack. */
  moveInHistory(sourceStackName, targetStackName) {
    return this.enqueueCommand(async () => {
      const entry = this.tabState.peekEntry(sourceStackName, this.glyphList.selectedKey);
      if (!entry) {
        return;
      }
      try {
        this.tabState.pushEntry(targetStackName, await this.applyEntry(entry));
        this.selectAutomatically(entry.key);
      } catch (error) {
        if (!(error instanceof api.ConflictError)) {
          throw error;
        }
        await this.reportConflict(entry.key, error);
      }
      this.tabState.removeEntry(sourceStackName, entry);
    });
  }

  async applyEntry(entry) {
    const { key, expectedRevision, targetRevision } = entry;
    if (isDraftEntry(entry)) {
      this.glyphList.updateRows([{ key, hasDraft: entry.draft !== null }]);
      return this.tabState.swapDraft(key, entry.draft);
    }
    const savedGlyph = await api.revertGlyph(key, expectedRevision, targetRevision);
    this.finishSave(savedGlyph);
    return { key, expectedRevision: savedGlyph.revision, targetRevision: expectedRevision };
  }

  /** Load what other tabs, other servers or a build have changed. */
  async synchronizeWithServer() {
    const overview = await api.getOverview();
    this.glyphList.reloadRows(overview.glyphs);
    const { glyph } = this;
    const latestGlyph = glyph && (await api.getGlyph(glyph.key));
    if (glyph && glyph === this.glyph && !this.pendingCommandCount && latestGlyph.revision !== glyph.revision) {
      this.selectAutomatically(glyph.key);
    }
    await reloadProofFont();
  }
}
