import os
import shutil
from pathlib import Path

import pytest

os.environ["KERAS_BACKEND"] = "jax"
# The oracle's networks are tiny: compiling them takes far longer than running them.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium. A test that uses it is marked slow."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A fresh tab, which fails the test if a script in it throws."""
    errors = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
    assert not errors
