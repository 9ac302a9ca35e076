// Paints marks, as games/stamps.py and adapters/raster.py do. It knows shapes, and no game.

export const WHOLE_VIEW = 0;
export const ORIGIN = { x: 0, y: 0, key: -1, hidden: 0 };
const BAR_TRACK = "#20242c99";
const FONT = "-apple-system, 'Segoe UI', 'Helvetica Neue', Arial, sans-serif";

export const isShown = (mark, view) => !((mark.hidden >> view) & 1);

/** Takes the game's coordinates. A point (x, y) lands on the pixel (left, top) + scale (x, y). */
export class Pen {
  constructor(context, scale, left, top) {
    Object.assign(this, { context, scale, left, top });
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  }

  mark(mark, view) {
    if (!isShown(mark, view)) return;
    const { seat, shapes } = mark.stamp;
    const isSecret = view !== WHOLE_VIEW && seat !== -1 && seat !== view - 1;
    for (const shape of shapes) {
      if (!(isSecret && shape.kind === "link")) this.#shape(shape, mark);
    }
  }

  #shape({ kind, points, colour, size, text }, mark) {
    const { x, y, amount } = mark;
    const [left, top, right, bottom] = [x + points[0], y + points[1], x + points[2], y + points[3]];
    if (kind === "box") this.box(left, top, right, bottom, colour, size);
    else if (kind === "disc") {
      this.disc((left + right) / 2, (top + bottom) / 2, (right - left) / 2, colour, size);
    } else if (kind === "line" || kind === "polygon") {
      const moved = points.map((value, place) => value + (place % 2 ? y : x));
      this.path(moved, colour, kind === "line" ? size : null);
    } else if (kind === "label") this.label(left, top, text, colour, size);
    else if (kind === "number") {
      const number = Math.round(amount).toLocaleString("en");
      this.label(left, top, text.replaceAll("{}", number), colour, size);
    } else if (kind === "link") this.path([left, top, mark.u, mark.v], colour, size);
    else if (kind === "bar" && mark[text] < size) {
      const share = Math.min(Math.max(mark[text], 0), 1);
      this.box(left, top, right, bottom, BAR_TRACK);
      this.box(left, top, left + (right - left) * share, bottom, colour);
    } else if (kind === "cells") {
      for (let bit = 0; bit < 24; bit++) {
        if ((amount >> bit) & 1) this.box(left + bit, top, right + bit, bottom, colour);
      }
    }
  }

  box(left, top, right, bottom, colour, rounding = 0) {
    const { context, scale } = this;
    // On whole pixels, so that neighbours meet without a seam.
    const [x, y] = [Math.round(this.left + left * scale), Math.round(this.top + top * scale)];
    const width = Math.round(this.left + right * scale) - x;
    const height = Math.round(this.top + bottom * scale) - y;
    context.fillStyle = colour;
    if (rounding > 0) {
      context.beginPath();
      context.roundRect(x, y, width, height, rounding * scale);
      context.fill();
    } else context.fillRect(x, y, width, height);
  }

  /** With a `thickness`, only the rim is painted. */
  disc(x, y, radius, colour, thickness = 0) {
    const { context, scale } = this;
    const middle = Math.max(radius - thickness / 2, 0) * scale;
    context.beginPath();
    context.arc(this.left + x * scale, this.top + y * scale, middle, 0, 2 * Math.PI);
    this.#finish(colour, thickness || null);
  }

  /** Without a `thickness`, the outline is filled. */
  path(points, colour, thickness = null) {
    const { context, scale } = this;
    context.beginPath();
    for (let place = 0; place < points.length; place += 2) {
      context.lineTo(this.left + points[place] * scale, this.top + points[place + 1] * scale);
    }
    this.#finish(colour, thickness);
  }

  label(x, y, text, colour, size, weight = 500) {
    const { context, scale } = this;
    context.font = `${weight} ${size * scale}px ${FONT}`;
    context.fillStyle = colour;
    context.fillText(text, this.left + x * scale, this.top + (y + 0.04 * size) * scale);
  }

  #finish(colour, thickness) {
    const { context } = this;
    if (thickness === null) {
      context.fillStyle = colour;
      context.fill();
    } else {
      context.strokeStyle = colour;
      context.lineWidth = Math.max(thickness * this.scale, 0.75);
      context.stroke();
    }
  }
}

/** Return where the actions lie, by action. */
export function spotsOf(look, marks) {
  const spots = new Map();
  for (const { x, y, stamp } of [{ ...ORIGIN, stamp: look.backdrop }, ...marks]) {
    for (const { kind, points, size, text } of stamp.shapes) {
      if (kind !== "spot") continue;
      const [atX, atY, ...area] = points.map((value, place) => value + (place % 2 ? y : x));
      spots.set(Number(text), { x: atX, y: atY, radius: size, area });
    }
  }
  return spots;
}
