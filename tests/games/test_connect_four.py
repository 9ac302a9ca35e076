import numpy as np
from recording import open_context

import playout
from playout import Group

LINES = [
    [(row + step * up, column + step * right) for step in range(4)]
    for row in range(6)
    for column in range(7)
    for up, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
    if row + 3 * up < 6 and 0 <= column + 3 * right < 7
]


def test_random_games_agree_with_a_look_at_all_69_lines():
    assert len(LINES) == 69
    rng, boards, endings = np.random.default_rng(0), np.zeros((64, 6, 7), int), []
    expected = {}

    def act(batch):
        actions = (rng.random(batch["legal"].shape) * batch["legal"]).argmax(1)
        for row, (game, seat, action) in enumerate(
            zip(batch["id"], batch["seat"], actions, strict=True)
        ):
            board = boards[game]
            assert seat == np.count_nonzero(board) % 2
            np.testing.assert_equal(batch["s"][row], [board == seat + 1, board == 2 - seat])
            np.testing.assert_equal(batch["legal"][row], board[-1] == 0)
            board[np.count_nonzero(board[:, action]), action] = seat + 1
            has_won = any(all(board[cell] == seat + 1 for cell in line) for line in LINES)
            if has_won or board.all():
                for other in (0, 1):
                    expected[game, batch["game_counter"][row], other] = has_won * (
                        1 if other == seat else -1
                    )
                board[:] = 0
        return {"a": actions}

    actor = Group(input=["s", "legal", "id", "seat", "game_counter"], reply=["a"])
    game = playout.make("connect_four", players="type=AI_NN")
    with open_context(game, {"actor": actor}, num_games=64, max_episodes=12) as context:
        context.reg_callback("actor", act)
        context.on_episodes(endings.extend)
        while context.run():
            pass
    assert {(e["id"], e["game_counter"], e["seat"]): e["outcome"] for e in endings} == expected
    assert all(entry["score"] == entry["outcome"] for entry in endings)
    assert set(expected.values()) == {-1, 0, 1}
