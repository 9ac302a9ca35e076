import numpy as np

import playout


def test_a_full_shelf_ends_with_the_latest_games_and_few_are_filmed_in_vain(tmp_path, monkeypatch):
    monkeypatch.setattr("playout.records.replays.backlog._SHARE_OF_TIME", 1e-9)
    groups = {"actor": playout.Group(batchsize=1, reply=["a"])}
    with playout.GameContext("cartpole", groups, num_games=1, max_episodes=30) as context:
        shelf, written = context.save_replays(f"{tmp_path}/", max_replays=3), []
        put = shelf.put
        shelf.put = lambda replay, name: (written.append(name), put(replay, name))
        context.reg_callback("actor", lambda batch: {"a": np.zeros(1, int)})
        while context.run():
            pass
        assert len(list(tmp_path.iterdir())) == 3
    assert written == ["0-0", "0-1", "0-2", "0-27", "0-28", "0-29"]
    assert sorted(tmp_path.iterdir()) == shelf.paths
    assert [playout.load_replay(path).origin.episode for path in shelf.paths] == [27, 28, 29]
    assert all(map(playout.verify_replay, shelf.paths))
