"""Both pages, in a real browser."""

import io
from pathlib import Path

import numpy as np
import pytest
from customers import new_customers
from PIL import Image
from playwright.sync_api import expect
from workflow.samples import SINGLE, bars, blobs

import tepal
from tepal.server import running

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

SEVEN = [(0.25, 0.25), (0.75, 0.25), (0.45, 0.82)]  # As shares of the canvas's width and height.


@pytest.fixture(scope="module")
def digits(shared_data):
    with running(tepal.train(shared_data / "mnist", recipe="quick")) as address:
        yield address


def on_canvas(page, shares):
    box = page.locator("canvas").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]


def test_the_form_answers_as_it_is_filled_and_loads_nothing_else(page, tables, table_model):
    requests, complaints = set(), []
    page.on("request", lambda request: requests.add(request.url.rstrip("?")))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address := str(tables.base_url.join("/")))
    expect(page.locator("#bars .chosen")).to_have_count(1)
    row = {"age": 52.5, "meter reading": 1.7e12, "joined": "2021-03-04T10:00"}
    choices = {"plan": "Basic", "region": "서울", "member": "No"}
    for name, value in row.items():
        page.get_by_label(name, exact=True).fill(str(value))
    for name, value in choices.items():
        page.get_by_label(name, exact=True).select_option(value)
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    shown = page.locator("#bars span:last-child").all_inner_texts()
    shares = [float(text.strip("<>%")) / 100 for text in shown]
    np.testing.assert_allclose([shares], table_model.predict_proba(row | choices), atol=1e-3)
    expect(page.locator("#prediction")).to_have_text(table_model.predict(row | choices)[0])

    page.get_by_label("age", exact=True).fill("900")
    expect(page.locator("#flags")).to_contain_text("age: 900 is far outside")
    page.get_by_label("age, as a slider").click()
    expect(page.locator("#flags")).to_be_hidden()
    assert requests == {address, f"{address}predict"}
    assert not complaints


def test_an_uploaded_table_downloads_as_the_file_that_predict_writes(
    page, tables, table_model, tmp_path
):
    page.goto(str(tables.base_url))
    (path := tmp_path / "new.csv").write_text("a,b\n1,2\n")
    page.locator("#chooser").set_input_files(path)
    expect(page.locator("#file-problem")).to_contain_text("new.csv: The data lacks the columns")
    new_customers().to_csv(path, index=False)
    page.locator("#chooser").set_input_files(path)
    expect(page.locator("#tally")).to_contain_text("24 rows answered")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    table_model.predict(path, output=tmp_path / "expected.csv")
    assert Path(download.value.path()).read_bytes() == (tmp_path / "expected.csv").read_bytes()


def test_markup_in_names_stays_text(page):
    column, label = "</script><i>$style</i>", "<img src=x> ${script}"
    table = blobs(gap=6, share=0.8).rename(columns={"x0": column, "label": "<h3>t</h3>"})
    model = tepal.train(table.replace({"yes": label}), "<h3>t</h3>", recipe=SINGLE)
    with running(model) as address:
        page.goto(address)
        page.get_by_label(column, exact=True).fill("6")
        expect(page.locator("#prediction")).to_have_text(label)
        expect(page.locator("h1")).to_have_text("<h3>t</h3>")


def test_a_seven_drawn_with_the_mouse_is_answered_seven(page, digits):
    page.goto(digits)
    first, *rest = on_canvas(page, SEVEN)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=8)
    page.mouse.up()
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#prediction")).to_have_text("7")
    expect(page.locator("#seen img")).to_have_js_property("naturalWidth", 28)
    page.get_by_text("Clear").click()
    expect(page.locator("#seen")).to_be_hidden()


def test_a_seven_drawn_with_a_finger_is_answered_seven(browser, digits):
    with browser.new_context(has_touch=True, viewport={"width": 360, "height": 740}) as phone:
        page = phone.new_page()
        page.goto(digits)
        screen, points = phone.new_cdp_session(page), on_canvas(page, SEVEN)
        for kind, (x, y) in zip(["touchStart", "touchMove", "touchMove"], points, strict=True):
            screen.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]}
            )
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(page.locator("#prediction")).to_have_text("7")


def test_dropped_images_are_answered(page, images):
    pixels, labels = bars(2, seed=1)
    contents = [io.BytesIO(), io.BytesIO()]
    for content, image in zip(contents, pixels, strict=True):
        Image.fromarray(image).save(content, "PNG")
    page.goto(str(images.base_url))
    dragged = page.evaluate_handle(
        """(contents) => {
            const dragged = new DataTransfer();
            for (const each of contents) dragged.items.add(new File([new Uint8Array(each)], "a"));
            return dragged;
        }""",
        [list(content.getvalue()) for content in contents],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dragged})
    expect(page.locator(".gallery b")).to_have_text(list(labels))
    page.locator(".gallery button").last.click()
    expect(page.locator("#prediction")).to_have_text(labels[-1])
