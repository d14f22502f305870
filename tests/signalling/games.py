"""The games and forms of action that tests run over."""

import pytest

from tests.ids import GAMES

INFORM, DECIDE, PERSUADE, REPUTATION = GAMES[:4]

EXACT_LIES = {"continuous": True, "lying": True}
FORMS = {
    "honest": {"lying": False},
    "bandwidth": {"lying": False, "bandwidth": 2},
    "lying": {"lying": True},
    "continuous": {"lying": False, "continuous": True},
    "continuous-lying": EXACT_LIES,
}

every_game = pytest.mark.parametrize("game", [INFORM, DECIDE, PERSUADE, REPUTATION])
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
