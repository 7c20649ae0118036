// The list of meetings.

import { get, remove } from "./api.js";
import { drawer, fill, h } from "./dom.js";
import { avatar, problemBox, statusPill, workButton } from "./widgets.js";
import { count, holder, listing } from "./words.js";

const REFRESH_MS = 2000;

export async function listScreen(signal) {
  const problem = problemBox();
  const body = h("div");
  const draw = drawer(body, (meetings) =>
    meetings.length ? h("ul.meetings.card", meetings.map(row)) : welcome());

  async function refresh() {
    draw(await get("meetings", {}, signal));
  }

  function row(meeting) {
    const when = new Date(meeting.created).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
    const holders = [...new Set(meeting.seats.map((seat) => holder(seat.model)))];
    const deleting = workButton(".quiet", "Delete", problem, async () => {
      if (!confirm(`Delete “${meeting.title}” and its record?`)) return;
      await remove(`meetings/${meeting.id}`);
      await refresh();
    });
    deleting.ariaLabel = `Delete ${meeting.title}`;
    return h("li",
      h("span.faces", meeting.seats.slice(0, 3).map((seat, at) => avatar(seat.name, at))),
      h("div.grow",
        h("a", { href: `#/meetings/${meeting.id}` }, meeting.title),
        h("small", `${listing(holders)} · ${count(meeting.turns, "turn")} · ${when}`)),
      h("div.row",
        meeting.score !== null && h("span.soft", "Score ", h("strong", meeting.score.toFixed(0))),
        statusPill(meeting),
        deleting));
  }

  await refresh();
  const timer = setInterval(
    () => document.hidden || refresh().then(() => fill(problem), (error) => fill(problem, error.message)),
    REFRESH_MS,
  );
  signal.addEventListener("abort", () => clearInterval(timer));
  return h("div.narrow",
    h("div.heading", h("h1.grow", "Meetings"), h("a.button.primary", { href: "#/new" }, "Set up a meeting")),
    problem,
    body);
}

const welcome = () =>
  h("div.empty.card",
    h("img", { src: "/static/icon.svg", alt: "", width: 56, height: 56 }),
    h("h2", "No meetings yet"),
    h("p", "Several travellers, each played by a model, talk, propose and vote until they agree " +
      "on a day out. Watch them, or take a seat yourself. You need no key to begin."),
    h("a", { href: "#/new" }, "Begin with a day in Lisbon →"));
