// The large glyph view. A stroke is a list of [x, y, radius] points, five of which have a handle.

import { UNITS_PER_EM, createElement, getElement, getStrokeColor } from "./dom.js";

const HANDLE_POINT_INDICES = [0, 6, 12, 17, 23];
const FALLOFF_POINT_COUNT = 8; // The number of points on either side that follow a handle.
const HANDLE_RADIUS_UNITS = 12;
const LABEL_OFFSET_UNITS = { x: -48, y: -10 };
const MIN_RADIUS_UNITS = 1;
const MAX_RADIUS_UNITS = 150;

function clampValue(value, minimum, maximum) {
  return Math.min(maximum, Math.max(minimum, value));
}

function wrapIndex(index, length) {
  return length ? (index + length) % length : 0;
}

function roundToTenths(value) {
  return Math.round(value * 10) / 10;
}

export class StrokeEditor {
  /** onEdit(strokes, isContinuation) is called after each drag or key press that changes the strokes. */
  constructor(onEdit) {
    this.onEdit = onEdit;
    this.svg = getElement("glyph");
    this.outline = "";
    this.strokes = [];
    this.flaggedStrokeIndices = new Set();
    this.strokeIndex = 0;
    this.handleIndex = 0;
    this.isEnabled = false;
    this.drag = null;
    this.svg.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.svg.addEventListener("pointermove", (event) => this.continueDrag(event));
    this.svg.addEventListener("lostpointercapture", () => this.finishDrag());
  }

  get isDragging() {
    return this.drag !== null;
  }

  setOutline(outline, findings) {
    this.outline = outline;
    this.flaggedStrokeIndices = new Set(findings.map((finding) => finding.stroke - 1));
    this.drawGlyph();
  }

  setStrokes(strokes) {
    this.strokes = structuredClone(strokes);
    this.drag = null;
    if (strokes.length && this.strokeIndex >= strokes.length) {
      this.strokeIndex = 0;
    }
    this.drawGlyph();
  }

  moveSelection(strokeOffset, handleOffset) {
    this.strokeIndex = wrapIndex(this.strokeIndex + strokeOffset, this.strokes.length);
    this.handleIndex = wrapIndex(this.handleIndex + handleOffset, HANDLE_POINT_INDICES.length);
    this.drawGlyph();
  }

  nudgeHandle(deltaX, deltaY, isContinuation) {
    if (this.isEnabled && this.strokes.length) {
      this.translatePoints(deltaX, deltaY, false);
      this.emitEdit(isContinuation);
    }
  }

  scaleRadii(factor, isContinuation) {
    if (this.isEnabled && this.strokes.length) {
      for (const point of this.strokes[this.strokeIndex]) {
        point[2] = clampValue(point[2] * factor, MIN_RADIUS_UNITS, MAX_RADIUS_UNITS);
      }
      this.emitEdit(isContinuation);
    }
  }

  emitEdit(isContinuation) {
    const strokes = this.strokes.map((points) => points.map((point) => point.map(roundToTenths)));
    this.onEdit(strokes, isContinuation);
  }

  getPointerPosition(event) {
    return new DOMPoint(event.x, event.y).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  startDrag(event) {
    if (!this.isEnabled || event.target.tagName !== "circle") {
      return;
    }
    this.strokeIndex = Number(event.target.dataset.stroke);
    this.handleIndex = Number(event.target.dataset.handle);
    this.drag = { position: this.getPointerPosition(event), hasMoved: false };
    this.svg.setPointerCapture(event.pointerId);
    this.drawGlyph();
  }

  continueDrag(event) {
    if (this.isDragging) {
      const position = this.getPointerPosition(event);
      this.translatePoints(position.x - this.drag.position.x, position.y - this.drag.position.y, event.shiftKey);
      this.drag = { position, hasMoved: true };
    }
  }

  finishDrag() {
    const hasMoved = this.drag?.hasMoved;
    this.drag = null;
    if (hasMoved) {
      this.emitEdit(false);
    }
  }

  translatePoints(deltaX, deltaY, isWholeStroke) {
    const handlePointIndex = HANDLE_POINT_INDICES[this.handleIndex];
    for (const [pointIndex, point] of this.strokes[this.strokeIndex].entries()) {
      const distance = Math.min(1, Math.abs(pointIndex - handlePointIndex) / FALLOFF_POINT_COUNT);
      const weight = isWholeStroke ? 1 : (1 + Math.cos(Math.PI * distance)) / 2;
      point[0] = clampValue(point[0] + weight * deltaX, 0, UNITS_PER_EM);
      point[1] = clampValue(point[1] + weight * deltaY, 0, UNITS_PER_EM);
    }
    this.drawGlyph();
  }

  drawGlyph() {
    const centerlines = this.strokes.map((points, strokeIndex) => this.createCenterline(points, strokeIndex));
    const labels = this.strokes.map((points, strokeIndex) => this.createLabel(points, strokeIndex));
    const handles = this.strokes.flatMap((points, strokeIndex) => this.createHandles(points, strokeIndex));
    this.svg.replaceChildren(createElement("path", { d: this.outline }), ...centerlines, ...labels, ...handles);
  }

  createCenterline(points, strokeIndex) {
    return createElement("polyline", {
      points: points.map(([x, y]) => `${x},${y}`).join(" "),
      stroke: getStrokeColor(strokeIndex),
      class: this.flaggedStrokeIndices.has(strokeIndex) ? "flagged" : "",
    });
  }

  createLabel([[x, y]], strokeIndex) {
    const position = { x: x + LABEL_OFFSET_UNITS.x, y: y + LABEL_OFFSET_UNITS.y };
    return createElement("text", { ...position, fill: getStrokeColor(strokeIndex) }, strokeIndex + 1);
  }

  createHandles(points, strokeIndex) {
    return HANDLE_POINT_INDICES.map((pointIndex, handleIndex) =>
      createElement("circle", {
        cx: points[pointIndex][0],
        cy: points[pointIndex][1],
        r: HANDLE_RADIUS_UNITS,
        stroke: getStrokeColor(strokeIndex),
        class: strokeIndex === this.strokeIndex && handleIndex === this.handleIndex ? "selected" : "",
        "data-stroke": strokeIndex,
        "data-handle": handleIndex,
      }),
    );
  }
}
