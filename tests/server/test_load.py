import http.client
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import httpx
import numpy as np
import pytest
from customers import customers
from PIL import Image

from tepal.server import running
from tepal.workflow.pipeline import Pipeline

CLIENTS, SECONDS, MOST_REQUESTS = 32, 30, 20_000


@pytest.mark.slow
def test_no_request_of_many_clients_fails_or_gets_anothers_answer(table_model):
    table = customers(1000, seed=2)
    rows, expected = json.loads(table.to_json(orient="records")), table_model.predict_proba(table)

    def client(seed):
        random, done = np.random.default_rng(seed), 0
        with closing(http.client.HTTPConnection(place, timeout=60)) as connection:
            while time.monotonic() < end and done < MOST_REQUESTS:
                # The longer requests go to the threads, while the others stay in the event loop.
                picked = random.integers(len(rows), size=random.choice([1, 1, 1, 5, 100]))
                connection.request(
                    "POST", "/predict", json.dumps({"rows": [rows[i] for i in picked]})
                )
                response = connection.getresponse()
                assert response.status == 200
                answers = json.load(response)["predictions"]
                shares = [list(answer["probabilities"].values()) for answer in answers]
                np.testing.assert_allclose(shares, expected[picked], rtol=0, atol=1e-5)
                done += 1
        return done

    with running(table_model) as address, ThreadPoolExecutor(CLIENTS) as pool:
        place, end = address.removeprefix("http://"), time.monotonic() + SECONDS
        assert min(pool.map(client, range(CLIENTS))) > 0


@pytest.mark.parametrize("form", ["json", "files"])
def test_health_and_single_rows_are_answered_during_a_large_upload(tables, form, monkeypatch):
    table, started, released, predict = customers(100), Event(), Event(), Pipeline.predict
    rows = json.loads(table.to_json(orient="records"))

    def held(pipeline, examples, threads):
        if len(examples) > 1:
            started.set()
            assert released.wait(30)
        return predict(pipeline, examples, threads)

    monkeypatch.setattr(Pipeline, "predict", held)
    body = {"rows": rows} if form == "json" else {"file": table.to_csv(index=False).encode()}
    with ThreadPoolExecutor(1) as pool:
        address = tables.base_url.join("/predict")
        upload = pool.submit(httpx.post, address, trust_env=False, timeout=60, **{form: body})
        assert started.wait(30)
        assert tables.get("/health").status_code == 200
        assert tables.post("/predict", json={"rows": rows[:1]}).status_code == 200
        assert not upload.done()
        released.set()
        assert len(upload.result().json()["predictions"]) == 100


def test_health_is_answered_while_a_small_file_of_many_pixels_is(images, monkeypatch):
    started, released, predict = Event(), Event(), Pipeline.predict

    def held(pipeline, examples, threads):
        started.set()
        assert released.wait(30)
        return predict(pipeline, examples, threads)

    monkeypatch.setattr(Pipeline, "predict", held)
    Image.new("1", (400, 400)).save(file := io.BytesIO(), "PNG")
    with ThreadPoolExecutor(1) as pool:
        address = images.base_url.join("/predict")
        upload = pool.submit(httpx.post, address, content=file.getvalue(), trust_env=False)
        assert started.wait(30)
        assert images.get("/health", timeout=10).status_code == 200
        released.set()
        assert upload.result().status_code == 200
