// The page on which a person plays: it shows the server's frames, and sends what the person does.

import { Clicks } from "./clicks.js";
import { button, claimKey, element, errorBox, fill, heading, isShortcut, menu } from "./dom.js";
import { fetchBytes, readLook, readReplay } from "./file.js";
import { titleOf } from "./inspector.js";
import { Orders } from "./orders.js";
import { closeReplay, showReplay } from "./replays.js";
import { Stage } from "./stage.js";
import { sideOf } from "./words.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4];

export class PlayPage {
  #socket = new WebSocket(new URL("api/play", location.href.replace(/^http/, "ws")));
  #closing = new AbortController();
  #isPaused = true;
  #speed = 1;
  #isOver = false;

  constructor() {
    closeReplay();
    const note = element(
      "p.note.waiting",
      {},
      "Setting the game up. The first time, it is compiled.",
    );
    fill(document.body, heading("Play", ""), note);
    this.#socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
    this.#socket.onclose = () => this.#isOver || this.#fail("The server has stopped.");
    addEventListener("keydown", (event) => this.#press(event), { signal: this.#closing.signal });
  }

  #hear(message) {
    if (message.type === "start") this.setup = message;
    else if (message.type === "frame") this.#showFrame(message);
    else if (message.type === "turn") {
      this.controls.offer(message.offer);
      if (!this.setup.is_real_time) this.status.textContent = "Your move";
    } else if (message.type === "over") this.#finish(message);
    else if (message.type === "refusal") this.status.textContent = message.text;
    else this.#fail(message.text);
  }

  #showFrame({ look, marks, view, time }) {
    if (look) this.look = readLook(look);
    if (!this.stage) this.#build();
    this.stage.look = this.look;
    const named = marks.map(([x, y, u, v, amount, stamp, key, hidden]) => {
      return { x, y, u, v, amount, key, hidden, stamp: this.look.stamps[stamp] };
    });
    this.controls.see(this.look, named);
    this.stage.paint({ marks: named, view, overlay: (pen) => this.controls.paint(pen) });
    this.stage.canvas.dataset.time = time;
  }

  #build() {
    const { setup, look } = this;
    const send = (message) => {
      if (this.#isOver) return;
      this.#socket.send(JSON.stringify(message));
      if (!setup.is_real_time) this.status.textContent = "Thinking…";
    };
    const stage = () => this.stage;
    this.controls = setup.verbs ? new Orders(setup, stage, send) : new Clicks(setup, stage, send);
    this.stage = new Stage(look, this.controls.handlers);
    this.status = element("span.result", { role: "status" }, "Thinking…");
    this.pause = button("Start", () => this.#setPace(!this.#isPaused));
    const speeds = menu(
      "Speed",
      SPEEDS.map((one) => `${one}×`),
      SPEEDS.indexOf(1),
      (at) => {
        this.#speed = SPEEDS[at];
        this.#setPace(this.#isPaused);
      },
    );
    this.pace = element(".row", {}, setup.is_real_time && [this.pause, speeds]);
    const players = setup.players.map((player, seat) => {
      const { name, colour } = sideOf(look, seat);
      return titleOf(name, colour, seat === setup.seat ? "you" : player);
    });
    const toolbar = element(".toolbar", {}, this.status, element(".spacer"), this.pace);
    const panel = element(
      "aside.inspector",
      {},
      element("section.card", {}, players),
      this.controls.node,
    );
    const main = element(
      "main.watcher",
      {},
      element(".screen", {}, toolbar, this.stage.node),
      panel,
    );
    fill(document.body, heading(setup.title, "", this.#newGameButton()), main);
    if (setup.is_real_time) this.status.textContent = "Paused. Space starts the game.";
  }

  #setPace(isPaused) {
    if (this.#isOver) return;
    this.#isPaused = isPaused;
    const speed = Math.min(Math.max(this.setup.speed * this.#speed, 1), 1000);
    this.#socket.send(JSON.stringify({ type: "pace", is_paused: isPaused, speed }));
    this.pause.textContent = isPaused ? "Resume" : "Pause";
    this.status.textContent = isPaused ? "Paused. You can give orders." : "";
  }

  #press(event) {
    if (!this.stage || !isShortcut(event)) return;
    if (event.key === " " && this.setup.is_real_time) {
      claimKey(event);
      this.#setPace(!this.#isPaused);
    } else this.controls.press?.(event.key);
  }

  #finish({ result, saved }) {
    this.#leave();
    this.status.textContent = result;
    const review = async () =>
      showReplay(await readReplay(await fetchBytes("api/replays/0")), this.#newGameButton());
    const title = `Saved as ${saved.join(" and ")}`;
    const files = saved.length > 0 && element("span.subtitle", { title }, title);
    fill(this.pace, files, button("Review the game", review));
    this.controls.offer([]);
  }

  #fail(text) {
    this.#leave();
    fill(document.body, heading("Play", "", this.#newGameButton()), errorBox(text));
  }

  #leave() {
    this.#isOver = true;
    this.#closing.abort();
    this.#socket.onmessage = null;
    this.#socket.close();
  }

  #newGameButton() {
    return button("New game", () => {
      this.#leave();
      new PlayPage();
    });
  }
}
