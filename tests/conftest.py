import itertools

import pytest
from hypothesis import HealthCheck, settings

from support import Endpoint

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

_SERVICES = itertools.count()


@pytest.fixture
def endpoint(monkeypatch):
    """A loopback model, reached as `endpoint.model`."""
    server = Endpoint()
    # inspect remembers a model by its name, so each test's has a new one.
    service = f"loop{next(_SERVICES)}"
    server.model = f"openai-api/{service}/m"
    monkeypatch.setenv(f"{service.upper()}_BASE_URL", server.url)
    monkeypatch.setenv(f"{service.upper()}_API_KEY", "sk-loopback-secret")
    yield server
    server.close()


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
