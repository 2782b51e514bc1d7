"""The guide's page on PyTorch works on the CPU, and prints what it shows."""

import pytest
from guide_pages import PYTORCH_PAGE, run_page

pytest.importorskip("torch")


def test_the_page_runs_as_it_shows(programs):
    run_page(PYTORCH_PAGE, programs)
