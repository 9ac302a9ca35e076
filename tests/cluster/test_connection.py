import json
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from clusters import PATIENCE, needs_no_route, until
from manual import STARTING_RAY, run_block

import playout
from playout import Keys, PlayoutError
from playout.pools.ray import connection


def python(code, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


def test_one_machine_never_imports_ray_and_a_missing_extra_is_named(tmp_path):
    result = python(
        """
        import sys, playout
        playout.train("cartpole", steps=1, num_eval=2, quiet=True)
        print([name for name in ("ray", "psutil") if name in sys.modules])
        sys.modules["ray"] = sys.modules["psutil"] = None
        for options in ({}, {"ray_mode": "central"}, {"learners": 2}):
            try:
                playout.train("cartpole", ray="local", **options)
            except playout.PlayoutError as error:
                print(error)
        """,
        cwd=tmp_path,
    )
    imported, *errors = result.stdout.splitlines()
    assert "'ray'" not in imported
    assert [error.endswith("pip install '.[ray]'") for error in errors] == [True] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ray_workers": 2}, "ray_workers has no effect without ray"),
        ({"learners": 2}, "learners has no effect without ray"),
        ({"ray": "ray://127.0.0.1:10001"}, "HOST:PORT"),
        ({"ray": "127.0.0.1"}, "HOST:PORT"),
        ({"ray": "127.0.0.1:port"}, "HOST:PORT"),
        ({"ray": "127.0.0.1", "ray_resources": '{"CPU": -1}'}, "ray_resources CPU must be"),
        ({"ray": "127.0.0.1", "ray_mode": "central", "max_lag": 3}, "max_lag is for remote actors"),
        ({"ray": "127.0.0.1", "freq_update": 4, "max_lag": 3}, "max_lag must be at least 4"),
        ({"ray": "127.0.0.1", "save_replay_prefix": "x"}, "Replays and remote actors"),
    ],
)
def test_options_that_cannot_work_are_refused_before_anything_is_written(options, cause, tmp_path):
    with pytest.raises(PlayoutError, match=cause):
        playout.train("cartpole", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@needs_no_route
def test_an_address_without_ray_fails_with_the_cause(monkeypatch):
    monkeypatch.setattr(connection, "_JOIN_SECONDS", 3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(PlayoutError, match=r"did not let this process in.*ray start --address"):
            playout.train("cartpole", ray=address)
    with pytest.raises(PlayoutError, match=f"can be reached at {address}.*refused"):
        playout.train("cartpole", ray=address)


@needs_no_route
def test_a_temporary_path_that_is_too_long_fails_with_the_remedy(tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 20)).mkdir()
    monkeypatch.setenv("RAY_TMPDIR", str(folder))
    result = python(
        "import playout; playout.GameContext('cartpole', {}, use_numpy=True, ray='local')"
    )
    assert "Set RAY_TMPDIR to a shorter path" in result.stderr


@needs_no_route
def test_a_local_cluster_stays_on_loopback_and_leaves_nothing_running(tmp_path):
    (tmp_path / "spy.py").write_text(
        textwrap.dedent(
            """
            import json, sys
            import psutil, ray, playout
            from playout.learn.methods.ppo import PPO

            reached = []
            sys.addaudithook(lambda what, on: what == "socket.connect" and reached.append(on[1]))

            class Spy(PPO):
                def losses(self, *arguments):
                    if not ray.get_runtime_context().get_actor_id():
                        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                        sockets = [s for one in family for s in one.net_connections()]
                        places = [end.ip for s in sockets for end in (s.laddr, s.raddr) if end]
                        found = [[one.pid for one in family], places, reached]
                        open("found.json", "w").write(json.dumps(found))
                    yield from super().losses(*arguments)

            playout.train(
                "cartpole", method=Spy, ray="local", learners=2, steps=1, num_eval=0,
                ray_resources={"CPU": 0}, ray_workers=1, torch_threads=1,
            )
            """
        )
    )
    subprocess.run([sys.executable, "spy.py"], cwd=tmp_path, check=True, timeout=PATIENCE)
    family, places, reached = json.loads((tmp_path / "found.json").read_text())
    assert len(places) > 10 and set(places) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert {place[0] for place in reached if isinstance(place, list)} <= {"127.0.0.1"}

    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    until(lambda: not any(map(is_running, family)))


@needs_no_route
@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("name", STARTING_RAY)
def test_each_python_block_of_the_manual_runs(name, tmp_path, monkeypatch):
    assert "playout" in run_block(name, tmp_path, monkeypatch)
    assert not connection.ray.is_initialized()


GROUPS = {"actor": Keys(input={"s": ("f4", 2), "who": "u1"}, reply={"a": "i4"}, batchsize=3)}


@needs_no_route
class TestWithACluster:
    def test_another_version_of_ray_is_named(self, cluster, monkeypatch):
        older = connection._TRIAL.replace("ray.init", "ray.__version__ = '2.0.0'; ray.init")
        monkeypatch.setattr(connection, "_TRIAL", older)
        with pytest.raises(PlayoutError, match=r"Version mismatch.*Ray: 2\.0\.0"):
            connection._try_to_join(cluster.address)

    def test_samples_of_many_clients_are_batched_and_each_gets_its_own_reply(self, cluster):
        def simulate(client, who):
            with client:
                samples = ({"s": [who, step], "who": who} for step in range(20))
                return [int(client.ask("actor", sample)["a"]) for sample in samples]

        def act(batch):
            sizes.append(batch.size)
            return {"a": 100 * batch["who"].long() + batch["s"][:, 1].long()}

        sizes = []
        with (
            playout.Server(GROUPS, ray="auto", patience=60) as server,
            ThreadPoolExecutor(3) as pool,
        ):
            server.reg_callback("actor", act)
            clients = [playout.Client(GROUPS, ray=server.address) for _ in range(3)]
            results = [pool.submit(simulate, client, who) for who, client in enumerate(clients)]
            until(lambda: all(one.done() for one in results), lambda: server.run(timeout=0.1))
        assert [one.result() for one in results] == [
            list(range(100 * who, 100 * who + 20)) for who in range(3)
        ]
        assert sizes == [3] * 20 and server.stats["actor"].fill == 1

    def test_a_client_in_another_process_passes_a_whole_batch_through(self, cluster):
        code = f"""
            import playout
            keys = playout.Keys(input={{"s": ("f4", 2), "who": "u1"}}, reply={{"a": "i4"}})
            with playout.Client({{"actor": keys}}, ray="{cluster.address}") as client:
                print(client.ask_batch("actor", {{"s": [[1, 2], [3, 4]], "who": [5, 6]}})["a"])
                client.ask("actor", {{"s": [0, 0], "who": 0}})
            """
        with ThreadPoolExecutor(1) as pool:
            with playout.Server(GROUPS, ray="auto", use_numpy=True) as server:
                result = pool.submit(python, code)
                batch = server.wait(PATIENCE)
                with pytest.raises(PlayoutError, match="'a' is float32, which does not fit int32"):
                    server.steps(batch, {"a": batch["s"][:, 0]})
                server.steps(batch, {"a": batch["who"] + 1})
                assert server.wait(PATIENCE).size == 1
            assert result.result().stdout.strip() == "[6 7]"
        assert "The server 'server' has closed or died" in result.result().stderr

    def test_keys_are_compared_on_connection_and_samples_with_the_keys(self, cluster):
        other = Keys(input={"s": ("f4", 3), "who": "u1"}, reply={"a": "i4", "V": "f4"})
        with pytest.raises(PlayoutError, match="no server named 'server'"):
            playout.Client(GROUPS, ray="auto")
        with playout.Server(GROUPS, ray="auto"):
            with pytest.raises(PlayoutError, match="has a server named 'server'"):
                playout.Server(GROUPS, ray="auto")
            cause = r"'s' is float32\[3\] here and float32\[2\].*'V' is float32\[\] here and absent"
            with pytest.raises(PlayoutError, match=cause):
                playout.Client({"actor": other}, ray="auto")
            with playout.Client(GROUPS, ray="auto", timeout=5) as client:
                for sample, cause in [
                    ({"s": [1.0], "who": 0}, r"'s' has shape \[1\], but \[2\]"),
                    ({"s": [1, 2], "who": 256}, "'who' holds a value that does not fit uint8"),
                    ({"s": np.full(2, 1e300), "who": 0}, "does not fit float32"),
                    ({"s": [1, 2]}, "must be a dict with the keys"),
                ]:
                    with pytest.raises(PlayoutError, match=cause):
                        client.ask("actor", sample)
