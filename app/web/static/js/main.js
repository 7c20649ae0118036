// Which screen an address shows. A screen gets a signal that fires when it is left.

import { fill, h } from "./dom.js";
import { listScreen } from "./list.js";
import { meetingScreen } from "./meeting.js";
import { resultsScreen } from "./results.js";
import { setupScreen } from "./setup.js";
import { sentence } from "./words.js";

const SCREENS = [
  [/^#\/new(?:\/(\w+))?$/, setupScreen],
  [/^#\/meetings\/(\w+)(?:\/(replay))?$/, meetingScreen],
  [/^#\/meetings\/(\w+)\/results$/, resultsScreen],
  [/.*/, listScreen],
];

const main = document.querySelector("main");
let leaving;

async function show() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [pattern, screen] = SCREENS.find(([pattern]) => pattern.test(location.hash));
  const [, ...parts] = location.hash.match(pattern);
  const [toList, toSetup] = document.querySelectorAll(".top nav a");
  toList.ariaCurrent = screen === listScreen ? "page" : null;
  toSetup.ariaCurrent = screen === setupScreen ? "page" : null;
  fill(main, h("p.loading", { role: "status" }, "Loading…"));
  const content = await screen(signal, ...parts).catch(failure);
  if (signal.aborted) return;
  fill(main, content);
  document.title = `${main.querySelector("h1").textContent} · tourbench`;
  main.focus({ preventScroll: true });
}

const failure = (error) =>
  h("div.empty",
    h("h1", "That did not load"),
    h("p", { role: "alert" }, sentence(error.message)),
    h("div.row",
      h("button", { onclick: show }, "Try again"),
      h("a.button", { href: "#/" }, "All meetings")));

addEventListener("hashchange", show);
show();
