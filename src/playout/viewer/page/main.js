// Shows the replay that an exported file holds, or else whatever the server was started for.

import { errorBox, fill } from "./dom.js";
import { fetchBytes, readJson, readReplay } from "./file.js";
import { PlayPage } from "./play.js";
import { showReplay, showReplays } from "./replays.js";
import { RunsPage } from "./runs.js";

async function start() {
  const held = document.getElementById("replay");
  if (held) {
    const bytes = await fetchBytes(`data:application/octet-stream;base64,${held.textContent}`);
    return showReplay(await readReplay(bytes));
  }
  const { page, names } = readJson(await fetchBytes("api/session"));
  if (page === "replays") await showReplays(names);
  else if (page === "runs") new RunsPage(names);
  else new PlayPage();
}

start().catch((error) => fill(document.body, errorBox(error.message)));
