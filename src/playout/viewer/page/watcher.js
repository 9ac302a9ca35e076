// One replay on the page: its stage, its playback and its inspector.

import { Decisions } from "./decisions.js";
import { button, claimKey, element, isShortcut, switcher } from "./dom.js";
import { Film } from "./film.js";
import { Inspector } from "./inspector.js";
import { Playback } from "./playback.js";
import { WHOLE_VIEW, spotsOf } from "./shapes.js";
import { Stage } from "./stage.js";
import { brief, percent } from "./words.js";

const FOLLOWING_ZOOM = 3;
const LEAST_SHARE = 0.0095;

export class Watcher {
  #view = WHOLE_VIEW;
  #followed = null;
  #isTracking = false;
  #showsCandidates = true;
  #paints = 0;
  #closing = new AbortController();

  constructor(replay, onEnd) {
    const { about, look } = replay;
    const film = new Film(replay);
    Object.assign(this, { about, look, film, decisions: new Decisions(replay) });
    this.stage = new Stage(look, {
      click: (point) => this.#follow(this.stage.markAt(point)?.key ?? null),
      pan: () => (this.#isTracking = false),
    });
    this.playback = new Playback(film, about.time_unit, { onMove: () => this.#paint(), onEnd });
    this.inspector = new Inspector(replay, this.decisions, [0, film.times[film.last]], {
      seekTime: (time) => this.playback.seek(film.frameAt(time)),
      follow: (agent) => this.#visit(agent),
      refresh: () => this.#paint(),
    });
    this.views = switcher(["Everything", ...look.views], (view) => {
      this.#view = view;
      this.#paint();
    });
    this.result = element("span.result", { role: "status" });
    const tools = [look.views.length > 0 && this.views, this.result, element(".spacer")];
    const save = button("Save picture", () => this.#savePicture());
    const screen = [element(".toolbar", {}, tools, save), this.stage.node, this.playback.node];
    this.node = element("main.watcher", {}, element(".screen", {}, screen), this.inspector.node);
    addEventListener("keydown", (event) => this.#press(event), { signal: this.#closing.signal });
    this.playback.seek(0);
  }

  close() {
    this.playback.play(false);
    this.#closing.abort();
  }

  #press(event) {
    const act =
      this.playback.actionOf(event) ??
      new Map([
        ["v", () => this.views.choose((this.#view + 1) % (this.look.views.length + 1))],
        ["c", () => (this.#showsCandidates = !this.#showsCandidates)],
        ["+", () => this.stage.zoomBy(1.5)],
        ["-", () => this.stage.zoomBy(1 / 1.5)],
        ["0", () => this.stage.zoomBy(0)],
        ["Escape", () => this.#follow(null)],
      ]).get(event.key);
    if (!act || !isShortcut(event)) return;
    claimKey(event);
    act();
    this.#paint();
  }

  #follow(key) {
    [this.#followed, this.#isTracking] = [key, key !== null];
    if (this.about.has_lives) {
      this.inspector.inspect(key === null ? [] : [key]);
      if (key !== null) this.stage.zoom = Math.max(this.stage.zoom, FOLLOWING_ZOOM);
    }
    this.#paint();
  }

  /** Follow an agent, from its birth if it is not alive now. */
  #visit(agent) {
    const [[born, died], time] = [this.decisions.span(agent), this.film.times[this.playback.frame]];
    if (agent !== null && (time < born || time > died)) this.playback.seek(this.film.frameAt(born));
    this.#follow(agent);
  }

  async #paint() {
    const { film, stage, playback } = this;
    const [{ frame, position }, turn] = [playback, ++this.#paints];
    const image = film.images.length ? await film.imageAt(frame) : null;
    if (turn !== this.#paints) return; // A later frame was asked for meanwhile.
    const [marks, time] = [film.marksAt(position), film.times[frame]];
    const followed = this.#followed !== null && marks.find(({ key }) => key === this.#followed);
    if (followed && this.#isTracking) stage.centre = { x: followed.x, y: followed.y };
    const overlay = (pen) => {
      if (this.#showsCandidates && frame < film.last) this.#paintCandidates(pen, marks, time);
      if (!followed) return;
      pen.disc(followed.x, followed.y, 1.3, "#15161b", 0.2);
      pen.disc(followed.x, followed.y, 1.25, "#ffffff", 0.1);
    };
    stage.paint({ marks, image, overlay, view: this.#view });
    this.inspector.update(time);
    this.result.textContent = frame === film.last ? this.about.result : "";
    stage.canvas.dataset.frame = frame;
  }

  #paintCandidates(pen, marks, time) {
    const latest = this.inspector.agents.map((agent) => this.decisions.latest(agent, time));
    // In a game of turns, a choice belongs only to the position in which it was made.
    const current = latest.filter(
      (one) => one?.policy.length && (one.time === time || !this.about.takes_turns),
    );
    const spots = current.length ? spotsOf(this.look, marks) : new Map();
    for (const { policy } of current) {
      const most = Math.max(...policy.map(({ share }) => share));
      for (const { action, share, visits, isChosen } of policy) {
        if (!spots.has(action) || (share < LEAST_SHARE && !isChosen)) continue;
        const { x, y, radius } = spots.get(action);
        const strength = Math.sqrt(share / most);
        const ink = strength > 0.7 ? "#ffffff" : "#0d2b3a";
        pen.disc(
          x,
          y,
          0.92 * radius,
          `hsl(${165 + 35 * strength} 68% ${80 - 40 * strength}% / 0.92)`,
        );
        if (isChosen) pen.disc(x, y, 0.98 * radius, "#0d2b3a", 0.1 * radius);
        pen.label(x, y - (visits ? 0.2 * radius : 0), percent(share), ink, 0.58 * radius, 700);
        if (visits) pen.label(x, y + 0.38 * radius, brief(visits), ink, 0.46 * radius);
      }
    }
  }

  #savePicture() {
    const download = `${this.about.title}-${this.film.times[this.playback.frame]}.png`;
    element("a", { download, href: this.stage.canvas.toDataURL("image/png") }).click();
  }
}
