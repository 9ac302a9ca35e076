// A line chart in SVG, with a readout under the pointer and an optional cursor.

import { chip, element, fill, svgElement } from "./dom.js";
import { lastAtMost } from "./film.js";
import { brief } from "./words.js";

const MARGIN = { left: 44, right: 12, top: 8, bottom: 22 };

export class Chart {
  #series = [];
  #cursorAt = null;

  constructor({ title, height = 150, format = brief, onPick }) {
    Object.assign(this, { height, format });
    this.readout = element("span.readout");
    this.svg = svgElement("svg", {
      height,
      role: "img",
      "aria-label": title,
      onpointermove: (event) => this.#read(this.#xOf(event)),
      onpointerleave: () => this.#read(this.#cursorAt ?? Infinity),
      onclick: (event) => onPick?.(this.#xOf(event)),
    });
    const caption = element("figcaption", {}, element("span", {}, title), this.readout);
    this.node = element("figure.chart", {}, caption, this.svg);
    new ResizeObserver(() => this.#draw()).observe(this.node);
  }

  /** Each of `series` has a colour and points [x, y] in order, and may have a name. One that
   * `ends` has no reading beyond its last point. `span` fixes the range of x. */
  show(series, span = null) {
    this.#series = series.filter(({ points }) => points.length);
    this.span = span ?? extent(this.#series, 0);
    this.#draw();
  }

  moveCursor(x) {
    this.#cursorAt = x;
    if (!this.cursor) return;
    const inside = x >= this.span[0] && x <= this.span[1];
    this.cursor.setAttribute("transform", `translate(${inside ? this.toX(x) : -9} 0)`);
    this.#read(x);
  }

  #draw() {
    const [width, { height }] = [this.svg.getBoundingClientRect().width, this];
    if (!width || !this.#series.length) return fill(this.svg);
    const [first, last] = widened(this.span);
    const levels = roundSteps(...widened(extent(this.#series, 1)), height / 45);
    const [low, high] = [levels[0], levels.at(-1)];
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    this.toX = (x) => MARGIN.left + ((x - first) / (last - first)) * (right - MARGIN.left);
    this.fromX = (at) => first + ((at - MARGIN.left) / (right - MARGIN.left)) * (last - first);
    const toY = (y) => bottom - ((y - low) / (high - low)) * (bottom - MARGIN.top);
    const grid = levels.map((level) => {
      const y = toY(level);
      const line = svgElement(level ? "line.grid" : "line.zero", {
        x1: MARGIN.left,
        x2: right,
        y1: y,
        y2: y,
      });
      return [line, svgElement("text.level", { x: MARGIN.left - 6, y }, this.format(level, 4))];
    });
    const ticks = roundSteps(first, last, width / 60)
      .filter((x) => x >= first && x <= last)
      .map((x) => svgElement("text.tick", { x: this.toX(x), y: height - 6 }, brief(x, 4)));
    const lines = this.#series.map(({ colour, points, name }) => {
      // Doubling the first point makes a dot of a series that has only one.
      const places = [points[0], ...points].map(([x, y]) => [this.toX(x), toY(y)]);
      const text = places.map((place) => place.map((at) => at.toFixed(1))).join(" ");
      const label = svgElement("title", {}, name ?? "");
      return svgElement("polyline", { points: text, stroke: colour }, label);
    });
    this.cursor = svgElement("line.cursor", { y1: MARGIN.top, y2: bottom });
    fill(this.svg, grid, ticks, lines, this.#cursorAt !== null && this.cursor);
    this.moveCursor(this.#cursorAt);
    this.#read(this.#cursorAt ?? Infinity);
  }

  #xOf(event) {
    return this.fromX?.(event.clientX - this.svg.getBoundingClientRect().left) ?? 0;
  }

  #read(x) {
    const readings = this.#series.map(({ colour, points, name, ends }) => {
      const point = points[lastAtMost(points.length, (at) => points[at][0], x)];
      const isOver = ends && x < this.span[1] && x > points.at(-1)[0];
      const title = name ?? "";
      return point && !isOver && element("span", { title }, chip(colour), this.format(point[1]));
    });
    fill(this.readout, readings);
  }
}

function extent(series, axis) {
  let [low, high] = [Infinity, -Infinity];
  for (const { points } of series) {
    for (const point of points)
      [low, high] = [Math.min(low, point[axis]), Math.max(high, point[axis])];
  }
  return [low, high];
}

function widened([low, high]) {
  const room = high - low > 1e-6 * Math.abs(high) ? 0 : Math.abs(high) / 10 || 1;
  return [low - room, high + room];
}

/** Return about `count` steps of 1, 2 or 5 times a power of ten, which cover a range. */
function roundSteps(low, high, count) {
  const least = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: last - first + 1 }, (_, place) => (first + place) * step || 0);
}
