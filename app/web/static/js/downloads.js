// The plan as a calendar file, and the record as JSON.

import { download } from "./api.js";
import { h } from "./dom.js";
import { labelled, workButton } from "./widgets.js";

export function calendarControl(meeting, problem) {
  const day = h("input", { type: "date" });
  const needsDay = !meeting.scenario.constraints.travel_date;
  const save = workButton("", "Add to calendar", problem, async () => {
    if (needsDay && !day.value) {
      day.focus();
      throw new Error("Choose the day of the tour first.");
    }
    await download(`meetings/${meeting.id}/calendar?date=${day.value}`);
  });
  return h("div.row.bottom", needsDay && labelled("Day of the tour", day), save);
}

export const recordButton = (meeting, problem) =>
  workButton("", "Download the record", problem, () => download(`meetings/${meeting.id}/record`));
