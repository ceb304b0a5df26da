import gzip
import http.client
import io
import json
import subprocess
import sys
import zipfile
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
from customers import customers
from PIL import Image
from workflow.samples import SINGLE, blobs

import tepal
from tepal.server import Limits, running

ROW = {
    "age": 40,
    "meter reading": 1.7e12,
    "plan": "Basic",
    "region": "north",
    "member": True,
    "joined": "2021-03-04",
}
AS_JSON = {"Content-Type": "application/json"}


def csv_of(rows):
    return customers(rows).to_csv(index=False).encode()


def png_of(side):
    Image.new("1", (side, side)).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def zip_of(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def assert_refused(response, status, *words):
    assert response.status_code == status, response.text
    assert all(word in response.json()["detail"] for word in words), response.text


def test_the_schema_has_the_models_columns_and_an_example_that_is_answered(tables, table_model):
    schema = tables.get("/openapi.json").json()
    named = schema["components"]["schemas"]
    assert named["Row"]["required"] == table_model.features
    assert named["Row"]["properties"]["region"]["examples"] == ["north", "south", "서울"]
    assert named["Prediction"]["properties"]["prediction"]["enum"] == table_model.classes
    body = schema["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]
    (answer,) = tables.post("/predict", json=body["example"]).json()["predictions"]
    assert list(answer) == named["Prediction"]["required"]
    assert answer["flags"] == []


def test_rows_may_come_as_curl_sends_them_with_other_spellings_and_spare_columns(tables):
    expected = tables.post("/predict", json={"rows": [ROW]}).json()["predictions"]
    loose = {name.upper().replace(" ", "_"): str(value) for name, value in ROW.items()}
    body = json.dumps({"rows": [loose | {"note": [1]}]})
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert tables.post("/predict", content=body, headers=headers).json()["predictions"] == expected


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"rows": [ROW | {"age": "old"}]}, ["'age'", "'old'"]),
        ({"rows": [ROW | {"age": True}]}, ["'age'"]),
        ({"rows": [ROW, ROW | {"age": "5 feet"}]}, ["Row 2", "'age'"]),
        ({"rows": [ROW | {"joined": "2021-13-45"}]}, ["'joined'"]),
        ({"rows": [ROW | {"plan": ["Basic"]}]}, ["'plan'"]),
        ({"rows": [ROW, {"agee": 40}]}, ["Row 2", "'age'"]),
        ({"rows": []}, ["rows"]),
        ({"rows": [[1, 2]]}, ["rows[0]"]),
        ({"rows": [ROW], "path": "x.csv"}, ["path"]),
        (ROW, ["rows"]),
        (b"", ["body"]),
        (b'{"rows": [{"age": "\xff"}]}', ["body"]),
        (b'{"rows": [{"age": "\\ud800"}]}', ["body"]),
        pytest.param(b'{"rows": [{"age": ' + b"[" * 100_000, ["body"], id="deep"),
    ],
)
def test_bad_rows_are_refused_by_field(tables, body, words):
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert_refused(tables.post("/predict", content=content, headers=AS_JSON), 422, *words)


@pytest.mark.parametrize("query", ["format=pdf", "header=perhaps", "colour=red"])
def test_a_bad_query_is_refused_by_field(tables, query):
    response = tables.post(f"/predict?{query}", json={"rows": [ROW]})
    assert_refused(response, 422, query.partition("=")[0])


def test_the_query_settles_an_ambiguous_date(tables):
    def answer(day, query=""):
        return tables.post(f"/predict{query}", json={"rows": [ROW | {"joined": day}]})

    assert_refused(answer("04/03/2021"), 422, "'joined'", "day or the month")
    assert answer("04/03/2021", "?date_order=dmy").json() == answer("2021-03-04").json()


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b\n1,2\n", b"PAR1 and no more", b"PK\x03\x04", b"\x1f\x8b\x08", png_of(9)],
    ids=["empty", "other columns", "parquet", "zip", "gzip", "image"],
)
def test_a_bad_table_is_refused_by_the_name_that_it_came_with(tables, content):
    response = tables.post("/predict", files={"file": ("mine.csv", content)})
    assert_refused(response, 422, "mine.csv")
    assert "upload" not in response.text


def test_several_arrays_are_each_answered():
    model, rows = tepal.train(blobs(), recipe=SINGLE), blobs(9000).iloc[:, :4].to_numpy()
    files = []
    for part in rows[:-3], rows[-3:]:
        np.save(content := io.BytesIO(), part)
        files.append(("file", content.getvalue()))
    with running(model) as address:
        answered = httpx.post(f"{address}/predict", files=files, trust_env=False, timeout=60).json()
    assert [each["prediction"] for each in answered["predictions"]] == model.predict(rows).tolist()


def test_no_damage_to_the_footer_of_parquet_ends_the_server(tables):
    content, statuses = customers(3).to_parquet(store_schema=False), set()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    for place in range(footer, footer + 50):
        damaged = content[:place] + bytes([content[place] ^ 6]) + content[place + 1 :]
        statuses.add(tables.post("/predict", content=damaged).status_code)
    assert {200, 422} <= statuses <= {200, 413, 422}


def test_skipped_lines_of_an_upload_are_told(tables):
    assert "notes" not in tables.post("/predict", content=csv_of(20)).json()
    answered = tables.post("/predict", content=b"Customers in May\n" + csv_of(20)).json()
    assert len(answered["predictions"]) == 20
    (note,) = answered["notes"]
    assert note.startswith("body: ")
    assert "line" in note.lower()


def test_a_download_tells_of_skipped_lines_in_a_header(tables):
    assert "Tepal-Notes" not in tables.post("/predict?format=csv", content=csv_of(20)).headers
    files = {"file": ("五月.csv", b"Customers in May\n" + csv_of(20))}
    header = tables.post("/predict?format=csv", files=files).headers["Tepal-Notes"]
    assert [unquote(header)] == tables.post("/predict", files=files).json()["notes"]
    assert unquote(header).startswith("五月.csv: ")


def test_bad_image_requests_are_refused(images):
    for content in (b"text", b"", png_of(300)[:60]):
        assert_refused(images.post("/predict", files={"file": ("7.png", content)}), 422, "7.png")
    assert_refused(images.post("/predict", json={"rows": [ROW]}), 415, "images")
    torn = {"Content-Type": "multipart/form-data; boundary=x"}
    assert images.post("/predict", content=b"torn", headers=torn).status_code == 400


def test_a_path_that_a_client_names_is_never_opened(tables, images, tmp_path):
    (table := tmp_path / "rows.csv").write_bytes(csv_of(3))
    (image := tmp_path / "7.png").write_bytes(png_of(12))
    for client, path in ((tables, str(table)), (images, str(image))):
        for request in (
            {"json": {"rows": path}},
            {"json": {"rows": [path]}},
            {"json": {"rows": [{"file": path}]}},
            {"content": path},
            {"files": {"file": (None, path)}},
            {"files": {"file": (path, b"")}},
            {"files": {"file": ("list.csv", f"file\n{path}\n".encode())}},
        ):
            assert client.post("/predict", **request).status_code in (415, 422), request
    assert table.read_bytes() == csv_of(3)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_long_body_is_refused_before_its_end(tables, chunked):
    connection = http.client.HTTPConnection(tables.base_url.host, tables.base_url.port, timeout=30)
    connection.putrequest("POST", "/predict")
    connection.putheader(
        *("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 10**9)
    )
    connection.endheaders(b"%x\r\n%b\r\n" % (250_000, b" " * 250_000) if chunked else None)
    response = connection.getresponse()
    assert response.status == 413
    assert b"200,000 bytes" in response.read()
    connection.close()


def test_rows_are_counted_before_they_are_decoded(tables):
    assert len(tables.post("/predict", json={"rows": [ROW] * 100}).json()["predictions"]) == 100
    unfinished = b'{"rows": [' + b"{}," * 101
    assert_refused(tables.post("/predict", content=unfinished, headers=AS_JSON), 413, "100 rows")
    assert_refused(tables.post("/predict", files=[("file", csv_of(60))] * 2), 413, "100 rows")


def test_cells_are_counted_before_they_are_decoded(tables):
    unfinished = b'{"rows": [{"spare": [' + b"[]," * 60_001
    assert_refused(tables.post("/predict", content=unfinished, headers=AS_JSON), 413, "cells")
    for array in (unfinished[9:], gzip.compress(unfinished[9:])):
        assert_refused(tables.post("/predict", files={"file": array}), 413, "120,000 cells")


def test_a_wide_model_takes_fewer_rows(table_model):
    with running(table_model, limits=Limits(cells=10 * len(ROW))) as address:
        allowed, refused = (
            httpx.post(
                f"{address}/predict", content=csv_of(rows).replace(b",", b"\t"), trust_env=False
            )
            for rows in (10, 11)
        )
    assert len(allowed.json()["predictions"]) == 10
    assert_refused(refused, 413, "10 rows")


def test_packed_tables_are_read_within_the_limit_and_refused_past_it(tables, tmp_path):
    def packed(table):
        table.to_parquet(tmp_path / "rows.parquet", index=False)
        text = table.to_csv(index=False).encode()
        return gzip.compress(text), zip_of("a.csv", text), (tmp_path / "rows.parquet").read_bytes()

    for content in packed(customers(5)):
        assert len(tables.post("/predict", content=content).json()["predictions"]) == 5
    for content in packed(customers(1).iloc[[0] * 20_000]):
        assert_refused(tables.post("/predict", content=content), 413, "400,000 unpacked bytes")


def test_pixels_and_files_are_counted_before_they_are_decoded(images):
    assert images.post("/predict", content=png_of(500)).status_code == 200
    header_alone = png_of(501)[:60]
    assert_refused(images.post("/predict", content=header_alone), 413, "250,000 pixels")
    assert_refused(images.post("/predict", files=[("file", png_of(400))] * 2), 413, "pixels")
    assert_refused(images.post("/predict", files=[("file", png_of(9))] * 6), 400, "files")


def test_on_loopback_only_local_names_are_answered(tables):
    assert tables.get("/health", headers={"Host": "localhost:8000"}).json() == {"status": "ok"}
    assert tables.get("/health", headers={"Host": "elsewhere.invalid"}).status_code == 400


def test_a_port_in_use_is_named(tables, table_model):
    port = tables.base_url.port
    with pytest.raises(tepal.TepalError, match=f"port {port}"), running(table_model, port=port):
        pass


@pytest.mark.slow
def test_the_command_serves_on_loopback(table_model, tmp_path):
    table_model.save(path := tmp_path / "model.tepal")
    command = [sys.executable, "-m", "tepal", "serve", path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[2]
            assert address.startswith("http://127.0.0.1:")
            response = httpx.post(f"{address}/predict", json={"rows": [ROW]}, trust_env=False)
        finally:
            server.terminate()
    assert response.json()["predictions"][0]["prediction"] == table_model.predict(ROW)[0]
