// One tab's drafts and its undo and redo stacks, kept in sessionStorage across reloads.
//
// A draft is {baseRevision, strokes} for a stroke edit, or {baseRevision, id} for a candidate or
// an upload. A stack entry is the command that reverses a change: {key, draft} sets or clears a
// draft, and {key, expectedRevision, targetRevision} changes the saved glyph.

// An entry with 30 strokes has about 10 kB, and sessionStorage holds about 5 MB.
const MAX_UNDO_ENTRY_COUNT = 200;
// The path is different for each server process, as are the draft ids.
const STORAGE_KEY = `calli-font-review:${location.pathname}`;

export function isDraftEntry(entry) {
  return "draft" in entry;
}

export class TabState {
  constructor() {
    const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
    this.drafts = new Map(stored.drafts);
    this.stacks = stored.stacks ?? { undo: [], redo: [] };
  }

  getDraft(key) {
    return this.drafts.get(key) ?? null;
  }

  /** Set or clear a draft, and return the entry that reverses the change. */
  swapDraft(key, draft) {
    const inverseEntry = { key, draft: this.getDraft(key) };
    if (draft) {
      this.drafts.set(key, draft);
    } else {
      this.drafts.delete(key);
    }
    this.saveState();
    return inverseEntry;
  }

  /** Record a new change, which invalidates the redo stack. */
  recordChange(inverseEntry) {
    this.stacks.redo = [];
    this.pushEntry("undo", inverseEntry);
  }

  /** Record a saved decision. It replaces the glyph's draft and the steps that led to the draft. */
  recordDecision(key, previousRevision, revision) {
    this.swapDraft(key, null);
    this.stacks.undo = this.stacks.undo.filter((entry) => entry.key !== key || !isDraftEntry(entry));
    if (revision === previousRevision) {
      this.saveState();
    } else {
      this.recordChange({ key, expectedRevision: revision, targetRevision: previousRevision });
    }
  }

  /** Return the next entry of a stack. Undo starts with the draft on show, if there is one. */
  peekEntry(stackName, selectedKey) {
    const stack = this.stacks[stackName];
    if (stackName === "undo" && this.drafts.has(selectedKey)) {
      const lastDraftEntry = stack.findLast((entry) => entry.key === selectedKey && isDraftEntry(entry));
      return lastDraftEntry ?? { key: selectedKey, draft: null };
    }
    return stack.at(-1);
  }

  pushEntry(stackName, entry) {
    this.stacks[stackName] = [...this.stacks[stackName], entry].slice(-MAX_UNDO_ENTRY_COUNT);
    this.saveState();
  }

  removeEntry(stackName, entry) {
    this.stacks[stackName] = this.stacks[stackName].filter((otherEntry) => otherEntry !== entry);
    this.saveState();
  }

  saveState() {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ drafts: [...this.drafts], stacks: this.stacks }));
  }
}
