// The page of training runs: their curves as they grow, and the newest checkpoint at play.

import { Chart } from "./chart.js";
import { button, chip, element, errorBox, fill, heading, menu, switcher } from "./dom.js";
import { fetchBytes, readJson, readReplay } from "./file.js";
import { Watcher } from "./watcher.js";
import { brief, colourOf, whole } from "./words.js";

const POLL_MILLISECONDS = 2000;
const REST_MILLISECONDS = 2500; // On a game's last frame.
const AXES = [
  { name: "Steps", key: "steps", unit: 1 },
  { name: "Minutes", key: "seconds", unit: 60 },
];
const LEADING = [
  /^win_rate$/,
  /^elo_/,
  /^top1$/,
  /^mean_return$/,
  /^mean_length$/,
  /^steps_per_second$/,
];
const UNCHARTED = ["steps", "seconds", "updates"];

const rankOf = (name) => [...LEADING, /./].findIndex((pattern) => pattern.test(name));

export class RunsPage {
  #runs = [];
  #axis = AXES[0];
  #charts = new Map();
  #watcher = null;
  #playing = 0; // Which run.
  #requests = 0;
  #isWaiting = true;

  constructor(names) {
    this.summary = element("section.card");
    this.charts = element(".charts");
    this.caption = element("span.subtitle");
    this.arena = element(".arena");
    const axes = switcher(
      AXES.map(({ name }) => name),
      (at) => {
        this.#axis = AXES[at];
        this.#show();
      },
    );
    const which = names.length > 1 && menu("Run", names, 0, (at) => this.#play(at));
    const another = button("Another game", () => this.#play(this.#playing));
    const tools = element(".toolbar", {}, element("h2", {}, "Newest checkpoint"), this.caption);
    tools.append(element(".spacer"), which || "", another);
    const curves = element(".curves", {}, this.summary, this.charts);
    const main = element("main.runs", {}, curves, element(".showcase", {}, tools, this.arena));
    fill(document.body, heading("Training", names.join(", "), axes), main);
    this.#poll();
  }

  async #poll() {
    try {
      this.#runs = readJson(await fetchBytes("api/runs"));
    } catch (error) {
      return this.summary.prepend(errorBox(`The curves no longer grow: ${error.message}`));
    }
    this.#show();
    if (this.#isWaiting && this.#runs[this.#playing].has_checkpoint) this.#play(this.#playing);
    setTimeout(() => this.#poll(), POLL_MILLISECONDS);
  }

  #show() {
    const names = new Set(this.#runs.flatMap(({ metrics }) => Object.keys(metrics)));
    const charted = [...names].filter((name) => !UNCHARTED.includes(name));
    if (charted.some((name) => !this.#charts.has(name))) {
      charted.sort((one, other) => rankOf(one) - rankOf(other));
      this.#charts = new Map(
        charted.map((name, at) => [
          name,
          new Chart({ title: name.replaceAll("_", " "), height: at ? 130 : 230 }),
        ]),
      );
      fill(
        this.charts,
        [...this.#charts.values()].map(({ node }) => element("section.card", {}, node)),
      );
    }
    const { key, unit } = this.#axis;
    for (const [name, chart] of this.#charts) {
      const series = this.#runs.map(({ metrics, name: run }, number) => {
        const points = (metrics[name] ?? []).map((value, row) => [metrics[key][row] / unit, value]);
        const known = points.filter(([, value]) => value !== null);
        return { colour: colourOf(number), points: known, name: run, ends: true };
      });
      chart.show(series);
    }
    const titles = ["Run", "Game", "Steps", "Minutes", "Steps a second"];
    const head = element(
      "tr",
      {},
      titles.map((title) => element("th", {}, title)),
    );
    const errors = this.#runs.map(({ error }) => error && errorBox(error));
    fill(this.summary, element("table.summary", {}, head, this.#runs.map(summaryRow)), errors);
  }

  async #play(number) {
    [this.#playing, this.#isWaiting] = [number, false];
    const request = ++this.#requests;
    this.caption.textContent = "is playing a game…";
    const outcome = await fetchBytes(`api/runs/${number}/game`, { method: "POST" })
      .then(readReplay)
      .catch((error) => error);
    if (request !== this.#requests) return;
    this.#watcher?.close();
    if (outcome instanceof Error) {
      this.caption.textContent = "";
      return fill(this.arena, errorBox(outcome.message));
    }
    const watcher = (this.#watcher = new Watcher(outcome, () =>
      setTimeout(goOn, REST_MILLISECONDS),
    ));
    // Whoever has gone back into the game is left to study it.
    const goOn = () => {
      const isAtEnd = watcher.playback.frame === watcher.film.last;
      if (isAtEnd && request === this.#requests) this.#play(number);
    };
    this.caption.textContent = outcome.about.subtitle;
    fill(this.arena, watcher.node);
    watcher.playback.play(true);
  }
}

function summaryRow({ name, title, latest }, number) {
  const figures = [
    whole(latest.steps ?? 0),
    brief((latest.seconds ?? 0) / 60),
    whole(latest.steps_per_second ?? 0),
  ];
  const cells = [[chip(colourOf(number)), name], title, ...figures];
  return element(
    "tr",
    {},
    cells.map((cell) => element("td", {}, cell)),
  );
}
