import pytest
from hypothesis import given
from hypothesis import strategies as st

import playout
from playout import Player, PlayoutError
from playout.games.players import format_players, parse_players


def lineup(players):
    return playout.make("minirts", players=players).lineup()


def test_text_and_objects_give_the_same_players():
    typed = [Player("AI_NN", fs=50, fow=False, name="me"), Player("AI_SIMPLE", fs=20)]
    assert lineup(" type=AI_NN, fs = 50,fow=F,name=me ;\ntype=AI_SIMPLE,fs=20;") == lineup(typed)
    assert [player.name for player in lineup(typed)] == ["me", "player1"]


@given(
    st.lists(
        st.builds(
            Player,
            st.sampled_from(["AI_NN", "AI_RANDOM", "AI_HIT_AND_RUN"]),
            fs=st.integers(1, 30_000),
            fow=st.booleans(),
            name=st.text("abé-_ =", min_size=1).map(str.strip),
        ),
        min_size=1,
        max_size=2,
    )
)
def test_players_survive_being_written_and_read(players):
    assert lineup(format_players(lineup(players))) == lineup(players)


PATHS = st.text('aé=,;" ', min_size=1).map(lambda text: f"/{text}/")


@given(st.lists(st.builds(Player, st.just("AI_NN"), load=PATHS, command=PATHS), min_size=1))
def test_a_path_or_command_with_separators_survives_being_written_and_read(players):
    assert list(parse_players(format_players(players))) == players


def test_quotes_shield_separators_and_otherwise_belong_to_the_value():
    text = 'type=AI_NN, load = "runs/lr=1,seed=2" ;type=AI_GTP,command="my engine"'
    assert parse_players(text) == (
        Player("AI_NN", load="runs/lr=1,seed=2"),
        Player("AI_GTP", command='"my engine"'),
    )


@given(
    st.lists(st.sampled_from(["type=AI_NN", "type", "fs", "fow", "self", *'=,;5 t"\n', "9" * 5000]))
)
def test_any_text_gives_players_or_a_clear_error(pieces):
    try:
        assert len(lineup("".join(pieces))) in (1, 2)
    except PlayoutError as error:
        assert "player" in str(error)


@pytest.mark.parametrize(
    ("players", "cause"),
    [
        ("type=AI_SIMPEL", "player type 'AI_SIMPEL'. Did you mean 'AI_SIMPLE'"),
        ("fs=50", "has no type"),
        ("AI_NN", "'AI_NN' is not key=value"),
        ("type=AI_NN,type=AI_SIMPLE", "type is given twice"),
        ("type=AI_NN,fps=5", "player option 'fps'. Did you mean 'fs'"),
        ("type=AI_NN,fs=0", "fs must be from 1"),
        ("type=AI_NN,fs=2.5", "fs must be a whole number"),
        ("type=AI_NN,fow=maybe", "fow must be true or false"),
        ("type=AI_NN;type=AI_NN;type=AI_NN", "2 seat.*3 players"),
        ("type=AI_NN,fs=40000", "after max_tick"),
        ("type=AI_SIMPLE,load=run", "only AI_NN, or a search"),
        ("", "players is empty"),
        (["AI_NN"], "list of playout.Player"),
        ([Player("AI_NN", name="a;b")], "cannot hold"),
    ],
)
def test_bad_players_are_refused_with_the_cause(players, cause):
    with pytest.raises(PlayoutError, match=cause):
        lineup(players)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("minrts", {}, "game 'minrts'. Did you mean 'minirts'"),
        ("minirts", {"max_ticks": 5}, "option 'max_ticks'. Did you mean 'max_tick'"),
        ("minirts", {"max_tick": "long"}, "max_tick must be a whole number"),
        ("minirts", {"max_tick": True}, "max_tick must be a whole number"),
        ("minirts", {"max_tick": 2**40}, "max_tick must be from 1 to 1,000,000"),
        ("minirts", {"observation": "pixels"}, "observation 'pixels'.*features, planes"),
        ("missing.py:Game", {}, "missing.py"),
        ("no_such_module:Game", {}, "no_such_module"),
        ("toy_games:Missing", {}, "'Missing'.*Counter"),
        ("toy_games:DIVE", {}, "Expected a game"),
        ("builtins:dict", {}, "must return a Gymnasium or PettingZoo environment"),
    ],
)
def test_bad_games_and_options_are_refused_with_the_cause(name, options, cause):
    with pytest.raises(PlayoutError, match=cause):
        playout.make(name, **options)
