"""Numba's errors, cut down to the line of a rule and the reason."""

import linecache
import re
import traceback
from pathlib import Path

LABEL_LENGTH = 16
"""Of the digest that is put behind the name of each compiled rule."""


def last_place(error: Exception) -> str:
    """Return the line of a rule that Numba was working on, which its frames know."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    steps = (frame.f_locals.get("constraint", frame.f_locals.get("inst")) for frame in frames)
    places = [step.loc for step in steps if step and hasattr(step, "loc")]
    place = [one for one in places if "numba" not in Path(one.filename).parts][-1]
    source = linecache.getline(place.filename, place.line).strip()
    return f"{place.filename}, line {place.line}: `{source}`"


def cause_of(error: Exception) -> str:
    """Cut Numba's report down to the innermost failure and the line that caused it."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    text = re.sub(rf"_[0-9a-f]{{{LABEL_LENGTH}}}\b", "", text)
    text = re.sub(r"Record\(.*\)", "a record", text)
    places = re.finditer(r'File "(.+?)", line (\d+):\n(?:.*\n)*?(.*)\n\s*\^', text)
    place = next((place for place in places if "numba" not in Path(place[1]).parts), None)
    before = text[: place.start()] if place else text
    innermost = re.split(r"Failed in (?:nopython|cuda) mode pipeline.*", before)[-1]
    reason = " ".join(innermost.split("There are")[0].split("During:")[0].split())
    if "NRT required" in text or "Only accept returning of array" in text:
        reason = (
            "It allocates memory, which rules cannot do (use a loop, or a scratch record), or it "
            "returns part of an array without being annotated `-> np.ndarray`."
        )
    return f"{place[1]}, line {place[2]}: `{place[3].strip()}`. {reason}" if place else reason
