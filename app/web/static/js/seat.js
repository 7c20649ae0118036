// The person's seat: a form for each thing that is being asked of them.

import { post } from "./api.js";
import { character } from "./board.js";
import { drawer, fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { forget, keep, recall } from "./kept.js";
import { labelled, options, problemBox, segments, workButton } from "./widgets.js";
import { wishPicker } from "./wishes.js";
import { figure, percent } from "./words.js";

const STEPS = ["ask", "search", "reflect"];
const MODES = {
  satisfied: { tab: "Satisfied", send: "I am satisfied", note: "The meeting ends once everyone has said so, with no proposal in between." },
  propose: { tab: "Propose", send: "Put it to the vote" },
  accept: { tab: "Vote" },
  score: { tab: "Score", send: "Give this score" },
  answer: { send: "Answer", says: "Your answer" },
  hand_over: { send: "Hand over" },
  ask: { tab: "Ask", send: "Ask", says: "Your question" },
  search: { tab: "Search", send: "Search" },
  reflect: { tab: "Reflect", send: "Note it", says: "Your thoughts" },
  pass: { tab: "Pass", send: "Pass", note: "Everyone must then say afresh that they are satisfied." },
};

export function seatPanel(meeting, form, plans) {
  const me = meeting.scenario.participants.find(({ name }) => name === meeting.person);
  const about = character(me, meeting.scenario);
  const [asked, idle] = [h("div.stack"), h("p.soft")];
  const element = h("section.card.seat", { "aria-label": "Your seat", tabindex: -1 },
    asked, idle,
    about.length > 0 && h("details", h("summary", `You play ${me.name}: your character and wishes`), h("div.about", about)));
  const forms = new Map();
  const drawIdle = drawer(idle, (text) => text);

  function show({ status, requests }, standing) {
    const hadFocus = element.contains(document.activeElement);
    for (const [id, shown] of forms) {
      if (requests.some((request) => request.id === id)) continue;
      shown.remove();
      forms.delete(id);
    }
    for (const request of requests.filter(({ id }) => !forms.has(id))) {
      forms.set(request.id, requestForm(request, { meeting, form, me, plans, adopted: plans.get(standing.adopted) }));
      asked.append(forms.get(request.id));
    }
    if (hadFocus && !element.contains(document.activeElement)) element.focus({ preventScroll: true });
    element.hidden = status === "finished";
    element.classList.toggle("awaited", requests.length > 0);
    const waiting = status === "running" ? "The others have the floor. Your turn will appear here." : "Resume the meeting to go on.";
    drawIdle(requests.length ? "" : waiting);
  }

  return { element, show };
}

function requestForm(request, context) {
  const { meeting, me, plans, adopted } = context;
  const modes = Object.keys(MODES).filter((mode) => request.allowed.includes(mode));
  const key = `request/${meeting.id}/${request.id}`;
  const typed = recall(key) ?? { mode: modes[0], message: "", wants: [], avoids: [] };
  const save = () => keep(key, typed);
  const problem = problemBox();
  const body = h("div.stack");
  const path = `meetings/${meeting.id}/requests/${request.id}`;

  function bound(selector, name, attributes, ...children) {
    const control = h(selector, { ...attributes, oninput: () => (typed[name] = control.value) }, children);
    if (typed[name]) control.value = typed[name];
    return control;
  }

  const choice = (name, values) => bound("select", name, {}, options(values.map((value) => [value])));
  const message = bound("textarea", "message", { rows: 2, maxlength: 20000 });
  const others = meeting.seats.map(({ name }) => name).filter((name) => name !== me.name);
  const controls = {
    to: ["Whom to ask", choice("to", others)],
    query: ["Search for", bound("input", "query", { type: "search", maxlength: 400 })],
    score: ["Your score, from 1 to 10", choice("score", ["", 10, 9, 8, 7, 6, 5, 4, 3, 2, 1])],
    next: ["Who goes next", choice("next", request.candidates)],
  };
  const suggest = (text) => (typed.message = message.value ||= text);
  const plan = modes.includes("propose") && editor({ ...context, path, suggest });
  const wishes = meeting.settings.talk && wishPicker(meeting.scenario.places, me.utility, typed, save);

  function draw(mode) {
    typed.mode = mode;
    const needs = [
      mode === "ask" && "to",
      mode === "search" && "query",
      (mode === "score" || (mode === "propose" && meeting.proposer_scores)) && "score",
      request.candidates.length > 0 && !STEPS.includes(mode) && "next",
    ].filter(Boolean);
    const speaks = mode === "reflect" || (meeting.settings.talk && mode !== "search");
    const sender = (selector, label, action) => workButton(selector, label, problem, async () => {
      await post(path, {
        action,
        ...(speaks && { message: message.value }),
        ...(speaks && mode !== "reflect" && { wants: typed.wants, avoids: typed.avoids }),
        ...Object.fromEntries(needs.map((name) => [name, controls[name][1].value || null])),
        ...(mode === "propose" && plan.draft()),
      });
      forget(key);
      if (mode === "propose") plan.forget();
    });
    const isPrivate = ["search", "reflect"].includes(mode) && !meeting.settings.share_reflections;
    fill(problem);
    fill(body,
      mode === "propose" && plan.element,
      needs.length > 0 && h("div.grid.two", needs.map((name) => labelled(...controls[name]))),
      speaks && labelled(MODES[mode].says ?? "What you say (optional)", message),
      speaks && mode !== "reflect" && wishes,
      problem,
      h("div.row",
        mode === "accept"
          ? [sender(".primary", "Accept", "accept"), sender("", "Reject", "reject")]
          : sender(".primary", MODES[mode].send, mode),
        h("small.grow", isPrivate ? "Only you see this." : MODES[mode].note)));
    save();
  }

  draw(typed.mode);
  const title = {
    conversation: "Your turn",
    vote: `Your vote on proposal ${request.proposal}`,
    answer: `${request.question?.seat} asks you`,
    hand_over: "Name who goes next",
  }[request.duty];
  return h("div.request.stack", { role: "group", "aria-label": title, oninput: save },
    h("div.row.apart",
      h("h2", title),
      modes.length > 1 && segments("Action", modes.map((mode) => [mode, MODES[mode].tab]), typed.mode, draw)),
    request.duty === "answer" && h("blockquote", request.question.message),
    request.duty === "vote" && worthToMe(plans.get(request.proposal), adopted),
    body);
}

function worthToMe(proposed, adopted) {
  const [mine, before] = [proposed?.worth[0], adopted?.worth[0]];
  return mine && h("p.soft",
    `It gives you ${figure(mine.points)} points, ${percent(mine.share)} of your best day.`,
    before && ` The current plan gives you ${percent(before.share)}.`);
}
