// Play by orders: select units with the left button, and send them with the right one.

import { RIGHT_BUTTON, button, element } from "./dom.js";

const SELECTION = "#18a957";
const ECHO_MILLISECONDS = 600;
const HELP = [
  "Click a unit, or drag a box. Shift adds to the selection.",
  "Right-click to move, to attack, or to go for what is there.",
  "The keys 1 to 9 press the buttons. Space pauses.",
];

const spoken = (name) => name[0] + name.slice(1).toLowerCase().replaceAll("_", " ");

export class Orders {
  #selected = new Set();
  #own = [];
  #allowed = {};
  #armed = null; // A verb that waits for a click.
  #box = null;
  #echo = null;

  constructor(setup, stage, send) {
    Object.assign(this, { setup, stage, send });
    this.title = element("h2");
    this.buttons = setup.verbs.map(({ name }, verb) =>
      button(`${verb + 1} ${spoken(name)}`, () => this.#choose(verb), {
        "aria-label": spoken(name),
      }),
    );
    const help = element(
      "ul.help.note",
      {},
      HELP.map((line) => element("li", {}, line)),
    );
    this.node = element(
      "section.card",
      {},
      this.title,
      element(".buttons", {}, this.buttons),
      help,
    );
    this.handlers = {
      click: (point, event) => this.#click(point, event),
      drag: (from, to, event) => this.#drag(from, to, event),
    };
  }

  see(look, marks) {
    this.#own = marks.filter(({ key, stamp }) => key >= 0 && stamp.seat === this.setup.seat);
  }

  /** `allowed` has the verbs that each unit can take, by its key. */
  offer(allowed) {
    this.#allowed = allowed;
    this.#refresh();
  }

  press(key) {
    if (key === "Escape") this.#select([], false);
    else if (this.buttons[Number(key) - 1]?.disabled === false) this.#choose(Number(key) - 1);
  }

  paint(pen) {
    for (const { x, y } of this.#selection()) pen.disc(x, y, 0.72, SELECTION, 0.07);
    if (this.#box) {
      const [left, top, right, bottom] = this.#box;
      pen.box(left, top, right, bottom, `${SELECTION}22`);
      pen.path([left, top, right, top, right, bottom, left, bottom, left, top], SELECTION, 0.04);
    }
    if (this.#echo && performance.now() < this.#echo.until) {
      pen.disc(this.#echo.x, this.#echo.y, 0.35, SELECTION, 0.1);
    }
  }

  #selection() {
    return this.#own.filter(({ key }) => this.#selected.has(key));
  }

  #able(verb) {
    return this.#selection().filter(({ key }) => this.#allowed[key]?.includes(verb));
  }

  #click(point, event) {
    if (event.button === RIGHT_BUTTON) this.#order(null, point);
    else if (this.#armed !== null) this.#order(this.#armed, point);
    else {
      const unit = this.stage().markAt(point, (mark) => this.#own.includes(mark));
      this.#select(unit ? [unit] : [], event.shiftKey);
    }
  }

  #drag(from, to, event) {
    const [left, right] = [from.x, to.x].sort((one, other) => one - other);
    const [top, bottom] = [from.y, to.y].sort((one, other) => one - other);
    this.#box = event.type === "pointerup" ? null : [left, top, right, bottom];
    if (this.#box) return this.stage().paint();
    const inside = this.#own.filter(
      ({ x, y }) => x >= left && x <= right && y >= top && y <= bottom,
    );
    const movers = inside.filter(({ key }) => this.#allowed[key]?.includes(0));
    this.#select(movers.length ? movers : inside, event.shiftKey);
  }

  #select(units, adds) {
    this.#selected = new Set([...(adds ? this.#selected : []), ...units.map(({ key }) => key)]);
    this.#armed = null;
    this.#refresh();
  }

  #choose(verb) {
    if (!this.setup.verbs[verb].is_aimed) return this.#order(verb, null);
    this.#armed = this.#armed === verb ? null : verb;
    this.#refresh();
  }

  /** Without a verb, the server takes it from what was clicked. */
  #order(verb, point) {
    const able = verb === null ? this.#selection() : this.#able(verb);
    // Only one worker goes to a building site, or each would pay for it.
    const isForOne = point && verb !== null && this.setup.verbs[verb].name.startsWith("BUILD");
    const units = (isForOne ? able.slice(0, 1) : able).map(({ key }) => key);
    const target = point && this.stage().markAt(point, ({ key }) => !units.includes(key));
    if (units.length) {
      this.send({ type: "order", units, verb, target: target?.key ?? null, ...point });
      this.#echo = point && { ...point, until: performance.now() + ECHO_MILLISECONDS };
    }
    this.#armed = null;
    this.#refresh();
  }

  #refresh() {
    const counts = Map.groupBy(this.#selection(), ({ stamp }) => spoken(stamp.name));
    const names = [...counts].map(([name, { length }]) =>
      length > 1 ? `${name} ×${length}` : name,
    );
    this.title.textContent = names.join(", ") || "Nothing is selected";
    this.buttons.forEach((one, verb) => {
      one.disabled = !this.#able(verb).length;
      one.setAttribute("aria-pressed", verb === this.#armed);
    });
    this.stage().canvas.style.cursor = this.#armed === null ? "" : "crosshair";
    this.stage().paint();
  }
}
