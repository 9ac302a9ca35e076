import re

import pytest
from manual import BLOCKS, PAGES, STARTING_RAY, run_block


@pytest.mark.parametrize("name", [name for name in BLOCKS if name not in STARTING_RAY])
def test_each_python_block_runs(name, tmp_path, monkeypatch):
    assert "playout" in run_block(name, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_to_a_file(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
