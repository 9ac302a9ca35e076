// A replay's decisions by agent: a seat, or where agents are born and die, a life.

import { lastAtMost } from "./film.js";

const WHOLE_SHARE = 65535;

export class Decisions {
  rowsOf = new Map();

  constructor({ about, decisions }) {
    Object.assign(this, { about, columns: decisions });
    const agents = (about.has_lives ? decisions.entity : decisions.seat) ?? [];
    agents.forEach((agent, row) => {
      if (!this.rowsOf.has(agent)) this.rowsOf.set(agent, []);
      // A decision to do nothing, with no value and no policy, would only hide the last real one.
      if (about.labels[decisions.label[row]] || !Number.isNaN(decisions.value[row])) {
        this.rowsOf.get(agent).push(row);
      }
    });
  }

  /** Return an agent's latest decision that is not after `time`, or null. */
  latest(agent, time) {
    const rows = this.rowsOf.get(agent) ?? [];
    const place = lastAtMost(rows.length, (at) => this.columns.time[rows[at]], time);
    return place < 0 ? null : this.#decision(rows[place]);
  }

  /** Return the points [time, value] of an agent. */
  values(agent) {
    const { time, value } = this.columns;
    const rows = (this.rowsOf.get(agent) ?? []).filter((row) => Number.isFinite(value[row]));
    return rows.map((row) => [time[row], value[row]]);
  }

  seatOf(agent) {
    return this.columns.seat?.[this.rowsOf.get(agent)?.[0]] ?? 0;
  }

  /** Return the times of an agent's first and last decisions. */
  span(agent) {
    const rows = this.rowsOf.get(agent) ?? [];
    return [rows[0], rows.at(-1)].map((row) => this.columns.time?.[row] ?? 0);
  }

  /** Return the agents, those with the most decisions first. */
  ranked() {
    return [...this.rowsOf].sort((one, other) => other[1].length - one[1].length).map(([at]) => at);
  }

  #decision(row) {
    const { time, seat, label, value, options, shares, visits } = this.columns;
    const { option_names: allNames, labels } = this.about;
    const [names, text] = [allNames[seat[row]] ?? allNames["*"] ?? {}, labels[label[row]]];
    const chosen = text.split(", ");
    const policy = [];
    for (let at = row * options.width; at < (row + 1) * options.width; at++) {
      const [action, share] = [options[at], shares[at] / WHOLE_SHARE];
      const name = names[action];
      if (name !== undefined && !policy.some((one) => one.action === action)) {
        policy.push({
          action,
          name,
          share,
          visits: visits[at] ?? 0,
          isChosen: chosen.includes(name),
        });
      }
    }
    const hasPolicy = policy.some((one) => one.share > 0);
    return { row, time: time[row], text, value: value[row], policy: hasPolicy ? policy : [] };
  }
}
