import shlex
import sys

import psutil
import pytest
from go_oracles import needs_gnu_go

import playout
from playout import Player

MOCK = """
import sys, time
for line in sys.stdin:
    answer = sys.argv[1] if line.startswith("genmove") else "="
    if answer == "exit":
        sys.exit("out of stones")
    while answer in ("chatter", "= endless"):
        print(answer, flush=True)
        time.sleep(0.01 * (answer == "chatter"))
    time.sleep(60 * (answer == "hang"))
    print(answer + "\\r\\n\\r", flush=True)
"""


def against_mock(tmp_path, answer, **settings):
    (tmp_path / "mock engine.py").write_text(MOCK)
    command = shlex.join([sys.executable, "-S", str(tmp_path / "mock engine.py"), answer])
    players = [Player("AI_LIGHT"), Player("AI_GTP", command=command, engines=2, **settings)]
    return playout.evaluate("go", size=9, players=players, num_eval=4)


@needs_gnu_go
@pytest.mark.slow
def test_gnu_go_beats_random_play_even_when_it_would_leave_dead_stones():
    command = "gnugo --mode gtp --level 0 --positional-superko"
    players = f"type=AI_GTP,engines=2,command={command};type=AI_LIGHT"
    result = playout.evaluate("go", size=9, handicap=2, players=players, num_eval=3)
    assert (result.wins, result.duplicates) == (3, 0)


def test_an_engine_that_resigns_loses(tmp_path):
    assert against_mock(tmp_path, "= Resign").wins == 4


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("= A1", "played A1 in game ., which is illegal"),
        ("= Z99", "not a point of a 9 x 9 board"),
        ("? tired", "refused 'genmove .*': tired"),
        ("exit", "ended before it answered .* out of stones"),
        ("hang", "did not answer 'genmove"),
        ("chatter", "did not answer 'genmove"),
        ("= endless", "answered 'genmove .*' with over 10,000 lines"),
    ],
)
def test_a_failing_engine_is_named_with_the_cause_and_ended(tmp_path, answer, message):
    with pytest.raises(playout.PlayoutError, match=message):
        against_mock(tmp_path, answer, timeout=2 if "did not" in message else 60)
    assert not [one for one in psutil.Process().children() if "mock engine" in str(one.cmdline())]


def test_a_missing_engine_and_another_game_are_refused():
    with pytest.raises(playout.PlayoutError, match="'no-such-engine' is not installed"):
        playout.evaluate("go", size=9, players="type=AI_GTP,command=no-such-engine;type=AI_RANDOM")
    with pytest.raises(playout.PlayoutError, match="Unknown player type 'AI_GTP'"):
        playout.make("connect_four", players="type=AI_GTP")
