// The grid of glyph tiles, its selection and the progress counts.

import { getOutlines } from "./api.js";
import { createTile, getElement } from "./dom.js";
import { buildRowPredicate, orderRows } from "./glyph_filter.js";
import { setUrlParameter } from "./url_state.js";

const PAGE_SIZE = 72;

export class GlyphList {
  /** onSelect(key) is called when the selection changes; key is null if no glyph matches. */
  constructor(rows, onSelect) {
    this.rowsByKey = new Map(rows.map((row) => [row.key, row]));
    this.onSelect = onSelect;
    this.isMatchingRow = () => true;
    this.listedRows = [];
    this.tilesByKey = new Map();
    this.selectedKey = null;
    this.filterRequestId = 0;
    this.visibilityObserver = new IntersectionObserver((entries) => this.loadVisibleOutlines(entries), {
      root: getElement("list"),
      rootMargin: "100%",
    });
    getElement("more").addEventListener("click", () => this.appendPage());
  }

  /** Rebuild the grid. Select preferredKey if it matches the filters, or else the first glyph. */
  async applyFilters(preferredKey = null) {
    const requestId = ++this.filterRequestId;
    const isMatchingRow = await buildRowPredicate();
    if (requestId !== this.filterRequestId) {
      return;
    }
    this.isMatchingRow = isMatchingRow;
    this.listedRows = orderRows([...this.rowsByKey.values()].filter(isMatchingRow));
    this.visibilityObserver.disconnect();
    this.tilesByKey.clear();
    getElement("tiles").replaceChildren();
    getElement("empty").hidden = this.listedRows.length > 0;
    this.appendPage();
    this.showCounts();
    const row = this.listedRows.find(({ key }) => key === preferredKey) ?? this.listedRows[0];
    this.selectGlyph(row?.key ?? null);
  }

  appendPage() {
    for (const row of this.listedRows.slice(this.tilesByKey.size, this.tilesByKey.size + PAGE_SIZE)) {
      const tile = createTile("", "");
      tile.dataset.key = row.key;
      tile.addEventListener("click", () => this.selectGlyph(row.key));
      this.tilesByKey.set(row.key, tile);
      this.drawTile(row);
      getElement("tiles").append(tile);
      this.visibilityObserver.observe(tile);
    }
    getElement("more").hidden = this.tilesByKey.size >= this.listedRows.length;
  }

  async loadVisibleOutlines(entries) {
    const rows = entries
      .filter((entry) => entry.isIntersecting)
      .map((entry) => this.rowsByKey.get(entry.target.dataset.key))
      .filter((row) => !row.outline);
    for (let start = 0; start < rows.length; start += PAGE_SIZE) {
      const batch = rows.slice(start, start + PAGE_SIZE);
      const outlines = await getOutlines(batch.map((row) => row.key));
      for (const row of batch) {
        row.outline ||= outlines[row.key]; // A decision may have set a newer outline meanwhile.
        this.drawTile(row);
      }
    }
  }

  /** Merge fields into the rows of the same key. A decided tile stays in the grid until the next filtering. */
  updateRows(updates) {
    for (const update of updates.filter(({ key }) => this.rowsByKey.has(key))) {
      const row = Object.assign(this.rowsByKey.get(update.key), update);
      this.drawTile(row);
    }
    this.showCounts();
  }

  /** Merge a new overview, and load the outlines of the visible tiles again. */
  reloadRows(rows) {
    this.updateRows(rows.map((row) => ({ ...row, outline: null })));
    this.visibilityObserver.disconnect();
    for (const tile of this.tilesByKey.values()) {
      this.visibilityObserver.observe(tile);
    }
  }

  drawTile(row) {
    const tile = this.tilesByKey.get(row.key);
    if (!tile) {
      return;
    }
    tile.className = `tile ${row.action ? "decided" : row.status}`;
    tile.classList.toggle("draft", Boolean(row.hasDraft));
    if (row.outline) {
      tile.querySelector("path").setAttribute("d", row.outline);
    }
    const label = row.hasDraft ? "draft" : (row.action ?? row.score?.toFixed(2) ?? row.status);
    const sampleMark = row.origin === "sample" && !row.action ? " ★" : "";
    tile.lastChild.textContent = `${row.key} ${label}${sampleMark}`;
  }

  showCounts() {
    const rows = [...this.rowsByKey.values()];
    const decidedCount = rows.filter((row) => row.action).length;
    const draftCount = rows.filter((row) => row.hasDraft).length;
    const draftText = draftCount ? `, ${draftCount} with an unsaved draft` : "";
    getElement("count").textContent = `${this.listedRows.filter(this.isMatchingRow).length} of ${rows.length}`;
    getElement("progress-text").textContent = `${decidedCount} decided${draftText}`;
    getElement("progress").max = rows.length;
    getElement("progress").value = decidedCount;
  }

  selectGlyph(key) {
    const index = this.listedRows.findIndex((row) => row.key === key);
    while (index >= this.tilesByKey.size) {
      this.appendPage();
    }
    this.tilesByKey.get(this.selectedKey)?.removeAttribute("aria-current");
    this.selectedKey = key;
    const tile = this.tilesByKey.get(key);
    tile?.setAttribute("aria-current", "true");
    tile?.scrollIntoView({ block: "nearest" });
    if (getElement("tiles").contains(document.activeElement)) {
      document.activeElement.blur();
      tile?.focus(); // Keyboard focus follows the selection, so that Enter applies to the glyph on show.
    }
    setUrlParameter("glyph", key ?? "");
    this.onSelect(key);
  }

  /** Move the selection in the grid. Return false if there is no tile at that offset. */
  moveSelection(columnOffset, rowOffset) {
    const columnCount = getComputedStyle(getElement("tiles")).gridTemplateColumns.split(" ").length;
    const index = this.listedRows.findIndex((row) => row.key === this.selectedKey);
    const row = this.listedRows[index + columnOffset + rowOffset * columnCount];
    if (row) {
      this.selectGlyph(row.key);
    }
    return Boolean(row);
  }
}
