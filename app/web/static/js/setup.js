// Setting up a meeting.

import { download, get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { field } from "./fields.js";
import { forget, keep, recall } from "./kept.js";
import { personaEditor, usualSeat } from "./personas.js";
import { rulesEditor } from "./rules.js";
import { DEMO, fromShelf, sourcePicker } from "./sources.js";
import { card, problemBox, table, workButton } from "./widgets.js";
import { count, isScripted, money } from "./words.js";

const TITLES = { time_window_start: "From", time_window_end: "Until", travel_date: "Date" };

/** `earlier` is a meeting whose set-up to begin from. */
export async function setupScreen(signal, earlier) {
  const form = await get("form");
  const key = `setup/${earlier ?? ""}`;
  const seated = (chosen) => ({
    shelved: null, sealed: false, ...chosen,
    seats: chosen.scenario.participants.map(() => usualSeat(form, chosen.scenario)),
  });
  const draft = recall(key) ?? (earlier ? await setupOf(earlier) : { settings: {}, ...seated(await fromShelf(DEMO)) });
  const save = () => keep(key, draft);
  const problem = problemBox();
  const [day, people] = [h("div.stack"), h("div")];

  const exporting = workButton("", "Export", problem, () => download("export", draft.scenario).catch(explain));
  const starting = workButton(".primary", "Start the meeting", problem, async () => {
    const { scenario, settings, seats } = draft;
    const { id } = await post("meetings", {
      scenario, settings,
      seats: Object.fromEntries(scenario.participants.map(({ name }, at) => [name || at + 1, seats[at]])),
      ...(draft.sealed && { people_from: draft.shelved }),
    }).catch(explain);
    forget(key);
    // Scripted seats finish at once, so their meeting is played back at a pace to read.
    location.hash = `#/meetings/${id}${seats.every((seat) => isScripted(seat.model)) ? "/replay" : ""}`;
  });

  function draw() {
    exporting.hidden = draft.sealed;
    fill(day, dayFields(form, draft.scenario));
    fill(people, personaEditor(form, draft, save));
  }

  function use(chosen) {
    Object.assign(draft, seated(chosen));
    fill(problem);
    draw();
    save();
  }

  draw();
  return h("div.narrow.stack.loose", { oninput: save },
    h("div", h("h1", "New meeting"), h("p.soft", "Choose a scenario, say who plays each person, and start. All of it can be edited.")),
    card("Start from", sourcePicker(form, draft, use)),
    card("The day", day),
    card("People", h("p.soft", "To take a seat, set “Played by” to You. Leave the others folded if you would rather not know their wishes."), people),
    card("Rules", rulesEditor(form, draft.settings)),
    h("div.launch", problem, h("div.row", exporting, starting)));
}

/** The server names a field as a file does. Here it is named as the form does. */
function explain(error) {
  const inWords = (path) => path
    .replace(/^(scenario|settings)\.?/, "")
    .replace(/participants\[(\d+)\]/, (_, at) => `person ${Number(at) + 1}`)
    .replace("utility", "card")
    .split(".").map((name) => TITLES[name] ?? name.replaceAll("_", " ")).join(", ");
  const message = error.message.replace(/String should have at least 1 character, got ''|Field required/g, "fill this in");
  throw new Error(message.replace(/(?<=^|; )([\w.[\]]+): /g, (_, path) => inWords(path) && `${inWords(path)}: `));
}

async function setupOf(meeting) {
  const { scenario, settings = {}, seats } = await get(`meetings/${meeting}/setup`);
  scenario.constraints ??= {};
  return { scenario, settings, source: "blank", sealed: false, seats: scenario.participants.map(({ name }) => seats[name]) };
}

function dayFields(form, scenario) {
  const places = scenario.places ?? [];
  const rows = places.map((place) => [
    [place.name, h("small", place.description)], place.opening_hours,
    `${place.stay_minutes} min`, money(place.cost, scenario.constraints.currency ?? form.constraints.currency.default),
  ]);
  return [
    field({ name: "title" }, scenario),
    field({ name: "global_goals" }, scenario, { title: "Goal", long: true }),
    h("div.grid.five", Object.values(form.constraints).map((spec) =>
      field(spec, scenario.constraints, { help: "", title: spec.name === "budget" ? "Budget a person" : TITLES[spec.name] }))),
    places.length > 0 && h("details",
      h("summary", `${count(places.length, "place")} to choose from`),
      table("Places", ["Place", "Open", ">Visit", ">Entry"], rows)),
  ];
}
