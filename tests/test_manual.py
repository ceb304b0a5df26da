"""The manual's code runs as written, and its links lead somewhere.

The blocks of a page run in order, in one empty folder, and its Python blocks share their names.
`<!-- not run: reason -->` on the line above exempts a block that installs or serves.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import tepal

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: .+ -->\s+)?^( *)```(\w*)\n((?:.*\n)*?)\2```$", re.MULTILINE)
RUN, SHOWN = {"python", "sh", "bash"}, {"text", "toml", "json", "csv", "mermaid"}
RUNNER = """
import json, subprocess, sys, textwrap
names = {"__name__": "__main__"}
for language, code in json.loads(sys.argv.pop()):
    print(code, flush=True)
    if language == "python":
        exec(textwrap.dedent(code), names)
    else:
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
"""


def blocks(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for exempt, _, language, code in found if not exempt]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@each_of([page for page in PAGES if RUN & {language for language, _ in blocks(page)}])
def test_the_code_runs(page, tmp_path, request):
    code = [block for block in blocks(page) if block[0] in RUN]
    variables = {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    if any("mnist" in text for _, text in code):
        variables["TEPAL_DATA"] = str(request.getfixturevalue("shared_data"))
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, json.dumps(code)],
        cwd=tmp_path,
        env=os.environ | variables | {"MPLBACKEND": "agg"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


@each_of(PAGES)
def test_no_block_escapes_being_run_by_its_label(page):
    assert {language for language, _ in blocks(page)} <= RUN | SHOWN
    assert "```" not in prose(page)


@each_of(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_changelog_opens_with_this_version():
    entries = re.findall(r"^## (\S+)", prose(CHECKOUT / "CHANGELOG.md"), re.MULTILINE)
    assert entries[0] == tepal.__version__
