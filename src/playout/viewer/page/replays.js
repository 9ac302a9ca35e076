// The page of one replay, or of a list of them.

import { errorBox, fill, heading, menu } from "./dom.js";
import { fetchBytes, readReplay } from "./file.js";
import { Watcher } from "./watcher.js";

let watcher = null;

export function showReplay(replay, ...extras) {
  closeReplay();
  watcher = new Watcher(replay);
  document.title = `${replay.about.title} · Playout`;
  fill(document.body, heading(replay.about.title, replay.about.subtitle, extras), watcher.node);
}

export function closeReplay() {
  watcher?.close();
  watcher = null;
}

export async function showReplays(names, chosen = 0) {
  const others = names.length > 1 && menu("Replay", names, chosen, (at) => showReplays(names, at));
  try {
    showReplay(await readReplay(await fetchBytes(`api/replays/${chosen}`)), others);
  } catch (error) {
    closeReplay();
    fill(document.body, heading(names[chosen], "", others), errorBox(error.message));
  }
}
