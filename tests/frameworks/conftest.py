import pytest
from harness import serving
from model import Gate, Model


@pytest.fixture(scope="session")
def model():
    with serving(Model) as url:
        yield f"{url}/v1"


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()
