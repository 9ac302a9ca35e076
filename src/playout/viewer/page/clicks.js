// Play by single actions: a click on an action's spot, or a button for one that has no spot.

import { button, element, fill } from "./dom.js";
import { spotsOf } from "./shapes.js";
import { sideOf } from "./words.js";

export class Clicks {
  #legal = new Set();
  #spots = new Map();
  #pointer = null;
  #listed = "";

  constructor(setup, stage, send) {
    Object.assign(this, { setup, stage, send });
    this.buttons = element(".buttons");
    this.hint = element("p.note");
    this.node = element("section.card", {}, this.hint, this.buttons);
    this.handlers = {
      click: (point) => this.#play(this.#actionAt(point)),
      hover: (point) => {
        this.#pointer = point;
        stage().paint();
      },
    };
  }

  see(look, marks) {
    this.#spots = spotsOf(look, marks);
    this.colour = sideOf(look, this.setup.seat).colour;
    this.hint.textContent = this.#spots.size
      ? "Click in the picture to play."
      : "Choose an action.";
  }

  offer(actions) {
    this.#legal = new Set(actions);
    const spotless = actions.filter((action) => !this.#spots.has(action));
    if (spotless.join() !== this.#listed) {
      const named = spotless.map((action) =>
        button(this.setup.actions[action], () => this.#play(action)),
      );
      fill(this.buttons, named);
    }
    this.#listed = spotless.join();
    this.stage().paint();
  }

  paint(pen) {
    const spot = this.#pointer && this.#spots.get(this.#actionAt(this.#pointer));
    if (spot) pen.disc(spot.x, spot.y, 0.9 * spot.radius, `${this.colour.slice(0, 7)}88`);
  }

  #actionAt({ x, y }) {
    for (const [action, { area }] of this.#spots) {
      const isInside = x >= area[0] && y >= area[1] && x < area[2] && y < area[3];
      if (isInside && this.#legal.has(action)) return action;
    }
    return null;
  }

  #play(action) {
    if (!this.#legal.has(action)) return;
    this.send({ type: "action", action });
    if (!this.setup.is_real_time) this.#legal = new Set();
  }
}
