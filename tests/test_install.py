"""Tepal as others get it: built, installed elsewhere, and beside other versions of everything."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from workflow.samples import bars

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).resolve().parents[1]
OLDEST, NEWEST = "3.14", "3.15"
UV = (sys.executable, "-m", "uv")


def run(*command, code=0, cwd=None, feed=None, **variables):
    environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment | variables,
        input=feed,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == code, done.stdout[-8000:] + done.stderr[-8000:]
    return done


def environment(folder, version):
    """A new virtual environment's folder of programs."""
    python = sys.executable
    if version != "{}.{}".format(*sys.version_info):
        if not shutil.which("micromamba"):
            pytest.skip(f"needs micromamba, to get Python {version}")
        base, channel = folder / "python", ("--override-channels", "-c", "conda-forge")
        run("micromamba", "create", "-y", "-p", base, *channel, f"python={version}")
        python = base
    run(*UV, "venv", "--python", python, folder / "venv")
    return folder / "venv" / ("Scripts" if os.name == "nt" else "bin")


def install(programs, *arguments):
    run(*UV, "pip", "install", "--python", programs.parent, *arguments)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout as it stands, committed or not."""
    if not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("needs git and a checkout")
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-zco", "--exclude-standard", cwd=CHECKOUT).stdout
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    for line in ("init", "add .", "-c user.name=test -c user.email=test commit -m test"):
        run("git", *line.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def packages(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--out-dir", folder, source)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{source.as_uri()}"}


@pytest.fixture(scope="module", params=[OLDEST, NEWEST])
def programs(request, tmp_path_factory):
    return environment(tmp_path_factory.mktemp("base"), request.param)


@pytest.fixture
def tepal(programs, tmp_path):
    """Runs the installed command. Each Python compiles its own kernels, once."""

    def call(line, **options):
        cache = str(programs.parents[1] / "cache")
        return run(programs / "tepal", *line.split(), cwd=tmp_path, TEPAL_CACHE=cache, **options)

    return call


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_a_plain_install_does_the_main_job(kind, packages, programs, tepal, tmp_path):
    install(programs, "--reinstall-package", "tepal", packages[kind])
    assert json.loads(tepal("train iris --recipe mlp-dropout --json").stdout)["accuracy"] > 0.8
    assert "<svg" in (tmp_path / "iris.html").read_text("utf-8")
    answer = tepal("predict iris.tepal -", feed="5.1,3.5,1.4,0.2\n").stdout
    assert answer.splitlines()[1].startswith("setosa,")


def test_a_plain_install_learns_images_and_names_each_missing_extra(
    packages, programs, tepal, tmp_path
):
    install(programs, packages["wheel"])
    for number, (pixels, label) in enumerate(zip(*bars(60), strict=True)):
        (tmp_path / "bars" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.kron(pixels, np.ones((2, 2), np.uint8))).save(
            tmp_path / "bars" / label / f"{number}.png"
        )
    assert json.loads(tepal("train bars --json").stdout)["accuracy"] > 0.8
    extras = {"onnx": "export bars.tepal m.onnx", "serve": "serve bars.tepal", "tune": "tune iris"}
    if "h5py" not in run(*UV, "pip", "freeze", "--python", programs.parent).stdout:
        extras["h5"] = "export bars.tepal m.keras"
    for extra, line in extras.items():
        assert f'pip install ".[{extra}]"' in tepal(line, code=2).stderr


def test_the_default_tests_pass_at_the_lowest_declared_versions(source, tmp_path):
    programs, pins = environment(tmp_path, OLDEST), tmp_path / "lowest.txt"
    # The tools of the tests themselves declare no bounds, so they are fitted in afterwards.
    extras = (f"--extra={name}" for name in ("onnx", "serve", "tune", "dask"))
    lowest = ("--resolution", "lowest-direct", "--python", programs.parent, "--no-header")
    run(*UV, "pip", "compile", *lowest, *extras, "-o", pins, source / "pyproject.toml")
    install(programs, "--constraints", pins, f"{source}[test]")
    run(programs / "python", "-m", "pytest", "-q", "--tb=short", "--disable-warnings", cwd=source)
