import itertools
import re
import shlex

import pytest
from manual import BLOCKS, COMMANDS, PAGES, STARTING_RAY, run_block


@pytest.mark.parametrize("name", [name for name in BLOCKS if name not in STARTING_RAY])
@pytest.mark.slow
def test_each_python_block_runs(name, tmp_path, monkeypatch):
    assert "playout" in run_block(name, tmp_path, monkeypatch)


@pytest.mark.parametrize("line", COMMANDS)
def test_each_shell_command_has_the_flags_that_it_is_shown_with(line, cli):
    _, command, *words = shlex.split(line, comments=True)
    flags = [word.partition("=")[0] for word in words if word.startswith("--")]
    game = [word for word in words[:1] if not word.startswith("-")]
    game = ["connect_four" if one == "GAME" or ".py:" in one else one for one in game]
    parts = [
        word
        for flag, value in itertools.pairwise(words)
        if flag in ("--model", "--method", "--list_file", "--max_unit_cmd") and ".py:" not in value
        for word in (flag, value)
    ]
    code, text, _ = cli(command, *game, *parts, "--help")
    known = set(re.findall(r"--[\w-]+", text.replace("-", "_").replace("__", "--")))
    assert code == 0 and [flag for flag in flags if flag not in known] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_to_a_file(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
