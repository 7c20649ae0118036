"""A scripted seat that bargains with only its own card and what the meeting has shown it."""

import numpy as np

from tourbench.actions import HIGHEST_SCORE, LOWEST_SCORE
from tourbench.catalogue import Catalogue
from tourbench.plans import Floats
from tourbench.scenario import Card, Persona
from tourbench.seats.scripted import ScriptedSeat
from tourbench.state import Wishes, following
from tourbench.view import View
from tourbench.welfare import LEFT_OUT_BELOW, SHARE_FLOOR, card_points, to_shares

FIRST_BAR = 0.7
CONCESSION = 0.1
TURNS_A_CONCESSION = 3
# What it takes another's lists to be worth, by rank, and the pace that it takes them to have.
WANT_VALUES = (10, 10, 6, 6, 6, 3)
AVOID_VALUES = (-6, -6, -3)
USUAL_STOPS, USUAL_STOP_PENALTY = 4, 3


class NegotiatorSeat(ScriptedSeat):
    """Asks what the others want, then backs the fairest plan that clears its falling bar."""

    def __init__(self, persona: Persona, catalogue: Catalogue) -> None:
        super().__init__(persona, catalogue)
        self._heard: dict[str, Wishes] = {}
        self._fairness = _log_share(self.shares)

    def question(self, view: View) -> str | None:
        unheard = [n for n in following(view.briefing.names, self.name) if n not in view.wishes]
        if not unheard:
            return None
        # Someone who gave no lists when asked would give none again.
        recent = view.history(max(0, view.prompt.turn - 10 * len(view.briefing.names)))
        asked = {event.to for event in recent if event.kind == "asked"}
        return next((name for name in unheard if name not in asked), None)

    def move(self, view: View, current: int | None) -> int:
        bar, fairness = self._bar(view), self._fairness_of_plans(view)
        open_to_it = self.shares >= bar
        for ballot in view.ballots[-TURNS_A_CONCESSION:]:
            if not ballot.passed and (row := self.row(ballot)) is not None:
                open_to_it[row] = False
        best = (
            int(np.where(open_to_it, fairness, -np.inf).argmax())
            if open_to_it.any()
            else int(fairness.argmax())
        )
        if current is None or self._out_of_time(view):
            return best if current is None else current
        if self.shares[current] >= bar:
            return best if fairness[best] > fairness[current] + self._patience(view) else current
        return current if bar <= LEFT_OUT_BELOW and fairness[best] <= fairness[current] else best

    def accepts(self, view: View, proposed: int, current: int | None) -> bool:
        if current is None:
            return bool(self.shares[proposed] >= self._bar(view) or self._out_of_time(view))
        fairness = self._fairness_of_plans(view)
        enough = min(self._bar(view), self.shares[current])
        return bool(fairness[proposed] > fairness[current] and self.shares[proposed] >= enough)

    def rating(self, view: View, proposed: int, current: int | None) -> int:
        return LOWEST_SCORE + round(float(self.shares[proposed]) * (HIGHEST_SCORE - LOWEST_SCORE))

    def _bar(self, view: View) -> float:
        conceded = CONCESSION * (view.conversation_turns // TURNS_A_CONCESSION)
        return max(LEFT_OUT_BELOW, FIRST_BAR - conceded)

    def _patience(self, view: View) -> float:
        """How much fairer a plan must look to be worth reopening the matter. It grows with time."""
        return 0.01 * len(view.briefing.names) * len(view.ballots)

    def _out_of_time(self, view: View) -> bool:
        return view.settings.max_turns - view.prompt.turn < 3 * len(view.briefing.names)

    def _fairness_of_plans(self, view: View) -> Floats:
        """The sum of log shares: its own exactly, and the others' as their lists suggest."""
        heard = {name: wishes for name, wishes in view.wishes.items() if name != self.name}
        if heard != self._heard:
            guesses = (to_shares(card_points(_guess(w), self.plans)) for w in heard.values())
            self._heard = heard
            self._fairness = sum(map(_log_share, guesses), _log_share(self.shares)).round(9)
        return self._fairness


def _log_share(shares: Floats) -> Floats:
    logs: Floats = np.log(np.maximum(shares, SHARE_FLOOR))
    return logs


def _guess(wishes: Wishes) -> Card:
    places = {
        place: values[min(rank, len(values) - 1)]
        for told, values in ((wishes.wants, WANT_VALUES), (wishes.avoids, AVOID_VALUES))
        for rank, place in enumerate(told)
    }
    return Card(places=places, max_stops=USUAL_STOPS, stop_penalty=USUAL_STOP_PENALTY)
