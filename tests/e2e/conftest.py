import pytest

from sapwood.sandbox import Sandbox

from .harness import Lake


@pytest.fixture
def sap():
    with Sandbox(materials=60, sales_items=40) as sandbox:
        yield sandbox


@pytest.fixture
def lake(tmp_path):
    result = Lake(tmp_path)
    yield result
    result.close()
