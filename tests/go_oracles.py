"""GNU Go, sgfmill and slow obvious code, for the tests of Go."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sgfmill import boards, sgf

import playout
from playout.games.go.notation import action_at

GNU_GO = shutil.which("gnugo", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
REAL_RECORDS = Path(os.environ.get("PLAYOUT_GO_RECORDS", "not set"))
needs_gnu_go = pytest.mark.skipif(GNU_GO is None, reason="GNU Go is not installed")
needs_records = pytest.mark.skipif(
    not REAL_RECORDS.is_dir(), reason="PLAYOUT_GO_RECORDS is not set"
)


def ask_gnu_go(commands, *flags):
    arguments = [GNU_GO, "--mode", "gtp", "--cache-size", "0.01", *flags]
    output = subprocess.run(
        arguments, input="\n".join(commands) + "\n", capture_output=True, text=True
    )
    replies = output.stdout.split("\n\n")[:-1]
    assert len(replies) == len(commands)
    return replies


def points_in(reply, size):
    assert reply.startswith("=")
    return {action_at(vertex, size) for vertex in reply[1:].split()}


def random_games(count, seed=0, pass_weight=1.0, **options):
    """Return each game's actions, the mask before each, and Black's episode record."""
    game = playout.make("go", **{"size": 9, "players": "type=AI_NN"} | options)
    group = playout.Group(batchsize=count, input=["id", "legal"], reply=["a"])
    games, rng = [{"moves": [], "masks": []} for _ in range(count)], np.random.default_rng(seed)

    def act(batch):
        scores = rng.random(batch["legal"].shape) * batch["legal"]
        scores[:, -1] *= pass_weight
        chosen = scores.argmax(1)
        for index, action, mask in zip(batch["id"], chosen.tolist(), batch["legal"], strict=True):
            games[index]["moves"].append(action)
            games[index]["masks"].append(mask)
        return {"a": chosen}

    def note(episodes):
        for episode in episodes[episodes["seat"] == 0]:
            games[episode["id"]]["episode"] = episode

    settings = {"use_numpy": True, "max_episodes": 1, "keep_states": True}
    with playout.GameContext(game, {"actor": group}, num_games=count, **settings) as context:
        context.reg_callback("actor", act)
        context.on_episodes(note)
        while context.run():
            pass
    return games


def boards_of(moves, size=9):
    """Return sgfmill's board before each of the alternating moves, and after the last."""
    history = [boards.Board(size)]
    for action, colour in zip(moves, itertools.cycle("bw")):
        history.append(history[-1].copy())
        if action < size * size:
            history[-1].play(action % size, action // size, colour)
    return history


def as_array(board):
    """[column, row]: 1 for Black and 2 for White."""
    stones = np.zeros((board.side, board.side), int)
    for colour, (row, column) in board.list_occupied_points():
        stones[column, row] = " bw".index(colour)
    return stones


def around(stones, x, y):
    steps = ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1))
    return [place for place in steps if min(place) >= 0 and max(place) < len(stones)]


def liberties(stones, x, y):
    chain, found = [(x, y)], set()
    for stone in chain:
        for place in around(stones, *stone):
            if not stones[place]:
                found.add(place)
            elif stones[place] == stones[x, y] and place not in chain:
                chain.append(place)
    return len(found)


def sgf_of(moves, size=9, **properties):
    game = sgf.Sgf_game(size)
    for name, value in properties.items():
        game.get_root().set(name, value)
    for action, colour in zip(moves, itertools.cycle("bw")):
        place = None if action == size * size else (action % size, action // size)
        game.extend_main_sequence().set_move(colour, place)
    return game.serialise()


def actions(vertices, size=9):
    return [action_at(vertex, size) for vertex in vertices.split()]
