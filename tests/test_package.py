"""The wheel works away from the checkout, and the packages keep to their layers."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OPENS_THE_DASHBOARD = """
import eventlens
from eventlens import DASHBOARD
from eventlens.samples import ALERTS, GROCERY
from streamlit.testing.v1 import AppTest
assert ALERTS.truth.exists() and GROCERY.file.exists()
app = AppTest.from_file(DASHBOARD / "app.py", default_timeout=120).run()
print(eventlens.__file__, app.header[0].value, len(app.exception))
"""


def test_imports_keep_to_the_layers_in_pyproject():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    linted = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert linted.returncode == 0, linted.stdout


@pytest.mark.slow
def test_the_wheel_carries_the_dashboard_inside_the_package(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    packages = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
    assert packages == {"eventlens", "eventlens_base", "lantern_core", "mmrnn_core"}
    config = (site / "eventlens/dashboard/.streamlit/config.toml").read_text()
    assert 'address = "127.0.0.1"' in config
    assert "gatherUsageStats = false" in config
    printed = subprocess.check_output(
        [sys.executable, "-c", OPENS_THE_DASHBOARD], cwd=site, text=True
    )
    assert printed.split() == [str(site / "eventlens/__init__.py"), "Eventlens", "0"]
