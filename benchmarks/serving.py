"""Requests to the server, against a minimal FastAPI app around scikit-learn or ONNX Runtime."""

import io
import json
import multiprocessing
import socket
import warnings
from functools import cache, partial
from threading import Event
from typing import Any

import httpx
import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sklearn.datasets import load_iris

import tepal
from benchmarks import peers
from benchmarks.interfaces import FOLDER, drawings
from benchmarks.race import Race
from tepal.server import running


class Rows(BaseModel):
    rows: list[dict[str, Any]]


def iris():
    return load_iris(return_X_y=True, as_frame=True)


def mixed_table(rows=2000):
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"number_{n}": random.normal(size=rows).round(3) for n in range(10)})
    for n in range(10):
        table[f"category_{n}"] = random.choice(["red", "green", "blue", "grey"], rows)
    return table, (table["number_0"] + (table["category_0"] == "red") > 0).astype(int)


def tepal_server(model, ports):
    with running(model) as address:
        ports.put(int(address.rpartition(":")[2]))
        Event().wait()


def table_server(table, ports):
    """As quick as it plainly can be: no thread pool, no log, and no data frame for numbers."""
    warnings.simplefilter("ignore")
    x, y = table()
    numeric, columns, app = x.select_dtypes("number").shape == x.shape, list(x), FastAPI()
    pipeline = peers.pipeline(x, (100,), 100, 5).fit(x.to_numpy() if numeric else x, y)
    classes = list(map(str, pipeline.classes_))

    @app.post("/predict")
    async def predict(body: Rows):
        rows = [[r[c] for c in columns] for r in body.rows] if numeric else pd.DataFrame(body.rows)
        return response(classes, pipeline.predict_proba(rows))

    listen(app, ports)


def image_server(path, ports):
    run, classes, app = peers.onnx_runtime(path, 1), list("0123456789"), FastAPI()

    @app.post("/predict")
    async def predict(request: Request):
        async with request.form() as form:
            files = [io.BytesIO(await part.read()) for part in form.getlist("file")]
        return response(classes, run(peers.pixels_of(files))[1])

    listen(app, ports)


def response(classes, probabilities):
    answers = (dict(zip(classes, row, strict=True)) for row in probabilities.tolist())
    return JSONResponse(
        {"predictions": [{"prediction": max(p, key=p.get), "probabilities": p} for p in answers]}
    )


def listen(app, ports):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ports.put(listener.getsockname()[1])
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


@cache
def port_of(server, argument):
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    context.Process(target=server, args=(argument, ports), daemon=True).start()
    return ports.get(timeout=170)


@cache
def model_of(table):
    return tepal.train(table(), epochs=1, quiet=True)


def on_the_wire(**content):
    request = httpx.Request("POST", "http://localhost/predict", **content)
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    return f"POST /predict HTTP/1.1\r\n{headers}\r\n".encode() + request.read()


def clients(port, requests, rounds):
    """One for each request. Bare sockets, because an HTTP library costs more than the servers."""
    sockets = [socket.create_connection(("127.0.0.1", port), timeout=60) for _ in requests]
    for _ in range(rounds):
        for client, request in zip(sockets, requests, strict=True):
            client.sendall(request)
        for client in sockets:
            answer = b""
            while not answer.endswith((b"}}]}", b"]}]}", b'"}]}')):
                answer += (received := client.recv(2**20))
                assert received
                assert answer.startswith(b"HTTP/1.1 200"), answer
    for client in sockets:
        client.close()


def race(ours, peer, theirs, requests, rounds):
    run = partial(clients, requests=requests, rounds=rounds)
    peers = {f"FastAPI and {peer}": partial(run, theirs)}
    return Race(partial(run, port_of(tepal_server, ours)), peers, rounds * len(requests))


def rows(table, count, at_once=1):
    sample = table()[0].sample(count * at_once, replace=True, random_state=0)
    records = json.loads(sample.to_json(orient="records"))
    requests = [on_the_wire(json={"rows": records[n::at_once]}) for n in range(at_once)]
    rounds = 128 // at_once if count == 1 else 8
    return race(model_of(table), "scikit-learn", port_of(table_server, table), requests, rounds)


def uploads(count):
    *_, model = drawings()
    files = [("file", path.read_bytes()) for path in sorted(FOLDER.glob("drawings/*/*"))[:count]]
    theirs = port_of(image_server, FOLDER / "drawings.onnx")
    return race(model, "ONNX Runtime", theirs, [on_the_wire(files=files)], max(4, 128 // count))


def races():
    shapes = {"one row, one client": (1,), "one row, 32 clients": (1, 32), "1,000 rows": (1000,)}
    return {
        f"{name}, per request of {what}": partial(rows, table, *shape)
        for name, table in {"Iris": iris, "10 numbers and 10 categories": mixed_table}.items()
        for what, shape in shapes.items()
    } | {
        "`lenet5`, per upload of one PNG file": partial(uploads, 1),
        "`lenet5`, per upload of 200 PNG files": partial(uploads, 200),
    }
