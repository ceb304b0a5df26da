import nbformat
import pytest
from nbclient import NotebookClient
from report.pages import MARKUP, Page, awkward, clusters
from workflow.samples import SINGLE, bars, blobs

import tepal

pytestmark = pytest.mark.slow

DATA = {
    "two classes": lambda: (blobs(), "label"),
    "a hundred classes": lambda: (clusters([f"种类 {n}" for n in range(100)], 1000, 3), "label"),
    "long names": lambda: (clusters([f"{'Wide name ' * 9}{n}" for n in range(12)], 240), "label"),
    "markup": lambda: (awkward(), f"{MARKUP}target"),
    "images": lambda: (bars(), None),
}
# Labels that leave their card, or lie on their neighbour on an axis.
MISPLACED = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const own = text.getBoundingClientRect(), card = text.closest(".card").getBoundingClientRect();
    const next = text.nextElementSibling;
    const other = next?.matches(".tick") && next.getBoundingClientRect();
    const shared = (from, to) => Math.min(own[to], other[to]) - Math.max(own[from], other[from]);
    const covered = other && Math.max(0, shared("left", "right")) * shared("top", "bottom");
    return own.left < card.left || own.right > card.right || covered > 0.4 * own.width * own.height;
}).map(text => text.textContent)"""


@pytest.mark.parametrize("kind", DATA)
def test_a_report_lays_out_well(page, tmp_path, kind):
    path, requests = tmp_path / "report.html", []
    model = tepal.train(*DATA[kind](), recipe=SINGLE, report=path)
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.inner_text("#accuracy-score") == f"{model.score.accuracy:.1%}"
    for answer in (".range", ".findings li"):
        box = page.locator(answer).first.bounding_box()
        assert box["y"] + box["height"] < 720
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert page.evaluate(MISPLACED) == []
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_notebook_shows_progress_in_place_then_the_model_and_a_figure():
    sources = (
        "import tepal; model = tepal.train('iris', recipe='quick'); model",
        "model.plot('confusion')",
    )
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    training, plotting = (cell.outputs for cell in NotebookClient(notebook).execute().cells)
    lines = "".join(output.get("text", "") for output in training).split("\n")
    (progress,) = [line for line in lines if " left - " in line]
    assert progress.count("\r") > 1
    assert "How good" in Page(training[-1].data["text/html"]).text
    assert "image/png" in plotting[-1].data
