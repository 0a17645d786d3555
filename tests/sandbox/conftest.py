import pytest

from sapwood.sandbox import Sandbox

from .client import Client


@pytest.fixture
def sap(capfd):
    with Sandbox(materials=30, sales_items=40) as sandbox:
        yield sandbox
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture
def client(sap):
    return Client(sap)
