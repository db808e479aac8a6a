import importlib.util
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's graphs and files, which is not part of the project."""
    if not (SHARED / "graphs").is_dir():
        pytest.skip("needs the data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def cases(shared):
    spec = importlib.util.spec_from_file_location("cases", shared / "cases.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
