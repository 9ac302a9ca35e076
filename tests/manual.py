"""The pages of the manual, and the Python blocks in them."""

import re
import sys
import types
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = {
    f"{page.stem} {number}": block
    for page in PAGES
    for number, block in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}
COMMANDS = [
    line
    for page in PAGES
    for line in re.findall(
        r"^(?: {4,}(?:\d\. )?)?(playout [a-z]+ .*)", page.read_text().replace("\\\n", ""), re.M
    )
]
STARTING_RAY = [name for name, block in BLOCKS.items() if 'ray="' in block]


def run_block(name, tmp_path, monkeypatch):
    """Return the names that it defines."""
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    exec(compile(BLOCKS[name], name, "exec"), vars(script))
    return vars(script)
