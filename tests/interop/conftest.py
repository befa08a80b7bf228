from contextlib import closing

import pytest
from harness import PUBLISHING, Oacp


@pytest.fixture(scope="module")
def oacp(tmp_path_factory):
    with closing(Oacp(tmp_path_factory.mktemp("oacp"), PUBLISHING)) as server:
        yield server


@pytest.fixture
def gate(tmp_path):
    """An agent that is sent `wait GATE` works until this file exists."""
    return tmp_path / "gate"
