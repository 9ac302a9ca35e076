// The position in a film, and the buttons, slider and keys that move it.

import { button, element, fill, menu, svgElement } from "./dom.js";
import { singular, whole } from "./words.js";

const SPEEDS = [0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32];
const LONGEST_GAP = 0.25; // Seconds. A tab that was hidden does not leap ahead.
const ICONS = {
  Play: "M5 3v10l8-5z",
  Pause: "M4 3h3v10H4zM9 3h3v10H9z",
  "Step back": "M3 3h2v10H3zM13 3v10L6 8z",
  "Step forward": "M11 3h2v10h-2zM3 3v10l7-5z",
};

const icon = (name) =>
  svgElement("svg", { viewBox: "0 0 16 16" }, svgElement("path", { d: ICONS[name] }));

export class Playback {
  position = 0; // In frames, with a fraction while it plays.
  isPlaying = false;
  #speed = SPEEDS.indexOf(1);
  #request = null;

  constructor(film, unit, { onMove, onEnd }) {
    Object.assign(this, { film, unit, onMove, onEnd });
    const iconButton = (name, keys, act) =>
      button(icon(name), act, { "aria-label": name, title: `${name} (${keys})`, class: "icon" });
    this.toggle = iconButton("Play", "Space", () => this.play(!this.isPlaying));
    const oninput = () => this.seek(Number(this.slider.value));
    this.slider = element("input", {
      type: "range",
      max: film.last,
      value: 0,
      "aria-label": "Seek",
      oninput,
    });
    this.clock = element("output.clock");
    this.clock.style.minWidth = `${this.#clockText(film.last).length}ch`;
    this.speeds = menu(
      "Speed",
      SPEEDS.map((one) => `${one}×`),
      this.#speed,
      (at) => (this.#speed = at),
    );
    this.node = element(
      ".transport",
      {},
      iconButton("Step back", "Left", () => this.step(-1)),
      this.toggle,
      iconButton("Step forward", "Right", () => this.step(1)),
      this.slider,
      this.clock,
      this.speeds,
    );
  }

  get frame() {
    return Math.floor(this.position);
  }

  seek(position) {
    this.position = Math.min(Math.max(position, 0), this.film.last);
    this.slider.value = this.frame;
    this.clock.value = this.#clockText(this.frame);
    this.onMove();
  }

  step(frames) {
    this.play(false);
    this.seek(this.frame + frames);
  }

  play(isPlaying) {
    this.isPlaying = isPlaying;
    const name = isPlaying ? "Pause" : "Play";
    fill(this.toggle, icon(name));
    this.toggle.setAttribute("aria-label", name);
    cancelAnimationFrame(this.#request);
    this.seek(isPlaying && this.position === this.film.last ? 0 : this.frame);
    if (isPlaying) this.#tickAfter(performance.now());
  }

  /** Return what a key does, if anything. */
  actionOf({ key, shiftKey }) {
    const stride = shiftKey ? 10 : 1;
    return new Map([
      [" ", () => this.play(!this.isPlaying)],
      ["ArrowLeft", () => this.step(-stride)],
      ["ArrowRight", () => this.step(stride)],
      ["Home", () => this.step(-Infinity)],
      ["End", () => this.step(Infinity)],
      ["ArrowUp", () => this.#changeSpeed(1)],
      ["ArrowDown", () => this.#changeSpeed(-1)],
    ]).get(key);
  }

  #changeSpeed(steps) {
    this.#speed = Math.min(Math.max(this.#speed + steps, 0), SPEEDS.length - 1);
    this.speeds.value = this.#speed;
  }

  #tickAfter(before) {
    this.#request = requestAnimationFrame((now) => {
      const { times, last, look } = this.film;
      const seconds = Math.min(Math.max(now - before, 0) / 1000, LONGEST_GAP);
      let [left, position] = [seconds * look.pace * SPEEDS[this.#speed], this.position];
      while (left > 0 && position < last) {
        const frame = Math.floor(position);
        const lasts = Math.max(times[frame + 1] - times[frame], 1);
        const rest = (frame + 1 - position) * lasts;
        position = left >= rest ? frame + 1 : position + left / lasts;
        left -= rest;
      }
      this.seek(position);
      if (position < last) return this.#tickAfter(now);
      this.play(false);
      this.onEnd?.();
    });
  }

  #clockText(frame) {
    const { times, last } = this.film;
    return `${singular(this.unit)} ${whole(times[frame])} of ${whole(times[last])}`;
  }
}
