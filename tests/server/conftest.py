import httpx
import pytest
from customers import customers
from workflow.samples import ENSEMBLE, SINGLE, bars, changed

import tepal
from tepal.server import Limits, running

SMALL = Limits(200_000, unpacked_bytes=400_000, rows=100, cells=120_000, files=5, pixels=250_000)


@pytest.fixture(scope="session")
def table_model():
    return tepal.train(customers(), "outcome", recipe=changed(ENSEMBLE, scaling="robust"))


@pytest.fixture(scope="session")
def image_model():
    return tepal.train(bars(), recipe=SINGLE)


def client_of(model):
    with (
        running(model, limits=SMALL) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def tables(table_model):
    yield from client_of(table_model)


@pytest.fixture(scope="module")
def images(image_model):
    yield from client_of(image_model)
