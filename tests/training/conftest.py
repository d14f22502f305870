import pytest

from fishworld.training import driver


@pytest.fixture(autouse=True)
def _no_pictures(request, monkeypatch):
    """Drawing the curve takes half of a tiny run, so only tests that ask for `pictures` do it."""
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr(driver, "draw_curve", lambda *arguments: None)


@pytest.fixture
def pictures():
    """Runs draw their curves as usual."""
