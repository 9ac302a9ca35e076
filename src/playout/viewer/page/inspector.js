// The panel beside a replay: each agent's choice and policy, the values, and the texts.

import { Chart } from "./chart.js";
import { button, chip, element, errorBox, fill, menu } from "./dom.js";
import { percent, playerText, sideOf, singular, whole } from "./words.js";

const MOST_CARDS = 4;
const MOST_BARS = 9;
const LIKELIEST = 6;
const LISTED_LIVES = 50;
const PALE = /^#[e-f].[e-f].[d-f]/; // A line of such a colour would vanish on the page.

const legible = (colour) => (PALE.test(colour) ? "#a3a8b3" : colour);

export class Inspector {
  #shown = null;

  /** `controls` has seekTime(time) and follow(agent). */
  constructor({ about, look }, decisions, span, controls) {
    Object.assign(this, { about, look, decisions, span, controls });
    this.cards = element(".cards");
    this.comment = element("section.card.comment");
    this.chart = new Chart({ title: "Value", height: 140, onPick: controls.seekTime });
    this.chartCard = element("section.card", {}, this.chart.node);
    this.node = element(
      "aside.inspector",
      {},
      about.failure && errorBox(about.failure),
      about.has_lives ? this.#populations() : this.#seatMenu(),
      this.chartCard,
      this.cards,
      this.comment,
      about.note && element("p.note", {}, about.note),
    );
    const seats = about.players.map((_, seat) => seat);
    this.inspect(about.has_lives ? [] : seats.slice(0, seats.length > MOST_CARDS ? 1 : MOST_CARDS));
  }

  inspect(agents) {
    [this.agents, this.#shown] = [agents, null];
    const series = agents.map((agent) => ({
      colour: legible(this.#sideOf(agent).colour),
      points: this.decisions.values(agent),
    }));
    this.chartCard.hidden = !series.some(({ points }) => points.length);
    const isLife = this.about.has_lives && agents.length;
    this.chart.show(series, isLife ? this.decisions.span(agents[0]) : this.span);
  }

  update(time) {
    const latest = this.agents.map((agent) => this.decisions.latest(agent, time));
    const rows = latest.map((decision) => decision?.row).join();
    if (rows !== this.#shown) {
      fill(
        this.cards,
        this.agents.map((agent, at) => this.#card(agent, latest[at])),
      );
    }
    this.#shown = rows;
    this.chart.moveCursor(time);
    const comment = String(this.about.comments[time] ?? "");
    if (comment !== this.comment.textContent) this.comment.textContent = comment;
    this.comment.hidden = !comment;
  }

  #sideOf(agent) {
    const { about, look, decisions } = this;
    if (!about.has_lives) return { ...sideOf(look, agent), player: about.players[agent] };
    const population = decisions.seatOf(agent) % about.players.length;
    const { colour } = sideOf(look, population);
    return { name: `Agent ${agent}`, colour, player: about.players[population] };
  }

  #card(agent, decision) {
    const { name, colour, player } = this.#sideOf(agent);
    const when = decision && `${singular(this.about.time_unit)} ${whole(decision.time)}`;
    return element(
      "section.card.agent",
      {},
      titleOf(name, colour, player),
      decision &&
        element(
          "p.choice",
          {},
          element("b", { title: decision.text }, decision.text || "no command"),
          element("span", {}, when),
        ),
      decision?.policy.length > 0 && barsOf(decision.policy, legible(colour)),
    );
  }

  #populations() {
    const { about, look, decisions, controls } = this;
    const lives = decisions.ranked().slice(0, LISTED_LIVES);
    const lasts = (agent) => `${whole(decisions.rowsOf.get(agent).length)} decisions`;
    const names = [
      "The longest lives…",
      ...lives.map((agent) => `Agent ${agent}: ${lasts(agent)}`),
    ];
    const legend = about.players.map((player, number) => {
      const { name, colour } = sideOf(look, number, "Population");
      return titleOf(name, colour, player);
    });
    return element(
      "section.card",
      {},
      element(".legend", {}, legend),
      element("p.note", {}, "Click an agent to follow it. Scroll to zoom, and drag to pan."),
      element(
        ".row",
        {},
        menu("Follow", names, 0, (place) => controls.follow(lives[place - 1] ?? null)),
        button("Let go", () => controls.follow(null)),
      ),
    );
  }

  #seatMenu() {
    const names = this.about.players.map((_, seat) => sideOf(this.look, seat).name);
    const choose = (seat) => {
      this.inspect([seat]);
      this.controls.refresh();
    };
    return names.length > MOST_CARDS && menu("Seat", names, 0, choose);
  }
}

export const titleOf = (name, colour, player) =>
  element(
    "h2",
    {},
    chip(colour),
    name,
    element("span.player", { title: player }, playerText(player)),
  );

/** A few actions keep their order, so that the eye can follow one. Of many, the likeliest show. */
function barsOf(policy, colour) {
  const isFew = policy.length <= MOST_BARS;
  const isSorted = isFew && policy.every((one, at) => !at || one.action > policy[at - 1].action);
  const likeliest = policy
    .filter(({ share }) => share > 0)
    .sort((one, other) => other.share - one.share);
  const hasVisits = policy.some(({ visits }) => visits > 0);
  const chosen = policy.filter((one) => one.isChosen);
  const shown = new Set([...likeliest.slice(0, LIKELIEST), ...chosen]);
  const rows = (isSorted ? policy : [...shown]).map((one) =>
    element(
      one.isChosen ? "tr.chosen" : "tr",
      {},
      element("th", { scope: "row" }, one.name),
      element(
        "td.track",
        {},
        element("i", { style: { width: `${100 * one.share}%`, background: colour } }),
      ),
      element("td", {}, percent(one.share)),
      hasVisits &&
        element("td.visits", {}, `${whole(one.visits)} ${one.visits === 1 ? "visit" : "visits"}`),
    ),
  );
  return element("table.policy", {}, rows);
}
