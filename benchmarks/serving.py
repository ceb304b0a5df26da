"""One row per request from one client or 32, against a minimal FastAPI app around scikit-learn."""

import json
import multiprocessing
import socket
import warnings
from functools import partial
from threading import Event
from typing import Any

import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tepal
from benchmarks.race import Race
from tepal.server import running

REQUESTS = 128


class Rows(BaseModel):
    rows: list[dict[str, Any]]


def mixed_table(rows=2000):
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"number_{n}": random.normal(size=rows).round(3) for n in range(10)})
    for n in range(10):
        table[f"category_{n}"] = random.choice(["red", "green", "blue", "grey"], rows)
    return table, (table["number_0"] + (table["category_0"] == "red") > 0).astype(int)


def tepal_server(x, y, ports):
    with running(tepal.train((x, y), epochs=1, quiet=True)) as address:
        ports.put(int(address.rpartition(":")[2]))
        Event().wait()


def peer_server(x, y, ports):
    """As quick as it plainly can be: no thread pool, no log, and no data frame for numbers."""
    warnings.simplefilter("ignore")
    texts, columns = list(x.select_dtypes(exclude="number")), list(x)
    encoder = StandardScaler()
    if texts:
        encoder = make_column_transformer((OneHotEncoder(), texts), remainder=encoder)
    pipeline = make_pipeline(encoder, MLPClassifier(max_iter=5)).fit(x if texts else x.values, y)
    classes, app = list(map(str, pipeline.classes_)), FastAPI()

    @app.post("/predict")
    async def predict(body: Rows):
        rows = pd.DataFrame(body.rows) if texts else [[r[c] for c in columns] for r in body.rows]
        answers = [
            dict(zip(classes, p, strict=True)) for p in pipeline.predict_proba(rows).tolist()
        ]
        return {
            "predictions": [{"prediction": max(p, key=p.get), "probabilities": p} for p in answers]
        }

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ports.put(listener.getsockname()[1])
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def clients_of(server, x, y, count):
    """Bare sockets, because an HTTP library would cost more than the servers do."""
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    context.Process(target=server, args=(x, y, ports), daemon=True).start()
    address = "127.0.0.1", ports.get(timeout=170)
    head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    bodies = [json.dumps({"rows": [row]}) for row in x[:count].to_dict("records")]
    requests = [f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode() for body in bodies]

    def run():
        clients = [socket.create_connection(address, timeout=60) for _ in requests]
        for _ in range(REQUESTS // count):
            for client, request in zip(clients, requests, strict=True):
                client.sendall(request)
            for client in clients:
                response = b""
                while not response.endswith(b"]}"):
                    response += (received := client.recv(65536))
                    assert received
                    assert response.startswith(b"HTTP/1.1 200"), response
        for client in clients:
            client.close()

    return run


def race(table, clients):
    x, y = table()
    peers = {"FastAPI and scikit-learn": clients_of(peer_server, x, y, clients)}
    return Race(clients_of(tepal_server, x, y, clients), peers, REQUESTS)


def races():
    iris = partial(load_iris, return_X_y=True, as_frame=True)
    return {
        f"{name}, per request of {who}": partial(race, table, clients)
        for name, table in {"Iris": iris, "10 numbers and 10 categories": mixed_table}.items()
        for who, clients in {"one client": 1, "32 clients": 32}.items()
    }
