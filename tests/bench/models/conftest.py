import pytest

from tourbench.models import adapter


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(adapter, "FIRST_WAIT_SECONDS", 0.0001)
