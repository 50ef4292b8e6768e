import io
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from rmot_cli.main import main
from stages.common.progress import log
from tests.browser import browser, page  # noqa: F401
from tests.squares import keen_squares, squares  # noqa: F401

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The gate takes far longer than any other file, so it starts first."""
    items.sort(key=lambda item: item.path.name != "test_gate.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Importing ultralytics changes how NumPy prints, which would fail later doctests."""
    with np.printoptions():
        return (yield)


@pytest.fixture(scope="session")
def data():
    """The folder of real data that RMOT_DATA names."""
    if not os.environ.get("RMOT_DATA"):
        pytest.skip("RMOT_DATA is not set")
    return Path(os.environ["RMOT_DATA"])


@pytest.fixture
def berlin():
    """This machine is in Germany."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def messages(caplog, monkeypatch):
    """What the stages tell the user."""
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    monkeypatch.setattr(log, "propagate", False)
    return caplog


@pytest.fixture(scope="session")
def rmot():
    """Run the command line in this process, check its exit code, and give its `out` and `err`."""

    def run(*arguments, code=0):
        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
            patch.setattr(sys, "argv", ["rmot", *map(str, arguments)])
            with pytest.raises(SystemExit) as stop:
                main()
        assert (stop.value.code or 0) == code, err.getvalue()
        return SimpleNamespace(out=out.getvalue(), err=err.getvalue())

    return run
