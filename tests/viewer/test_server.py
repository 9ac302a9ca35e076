import http.client
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from playout.viewer import curves

STORED = Path(__file__).parents[1] / "stored"
REPLAY = STORED / "replays" / "format-1.replay"


def ask(address, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    answer = response.status, response.read()
    connection.close()
    return answer


def test_the_command_prints_its_address_listens_on_loopback_only_and_stops_on_ctrl_c():
    command = [sys.executable, "-X", "importtime", "-m", "playout", "watch", REPLAY]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        try:
            for line in run.stdout:
                assert not line.endswith((" torch\n", " numba\n"))
                if found := re.search(r"http://127\.0\.0\.1:(\d+)/", line):
                    break
            sockets = psutil.Process(run.pid).net_connections()
            assert [tuple(one.laddr) for one in sockets] == [("127.0.0.1", int(found[1]))]
            assert ask(found[0], "/api/replays/0") == (200, REPLAY.read_bytes())
        finally:
            run.send_signal(signal.SIGINT)
        assert run.wait() == 0


@pytest.mark.parametrize("arguments", [("watch", REPLAY), ("play", "connect_four")])
def test_another_host_or_origin_is_refused(serve, arguments):
    address = serve(*arguments)
    own = urlsplit(address).netloc
    for path in ("/", "/api/session", "/api/replays/0", "/api/play"):
        for host in ("example.test", f"example.test:{own[10:]}", "127.0.0.1.example.test", ""):
            assert ask(address, path, Host=host)[0] == 403
        for origin in ("http://example.test", "null", "http://127.0.0.1:1", f"https://{own}"):
            assert ask(address, path, Origin=origin)[0] == 403
    assert ask(address, "/", Origin=f"http://{own}")[0] == 200
    assert ask(address, "/", Host="localhost:8000", Origin="http://localhost:8000")[0] == 200


def test_nothing_is_served_but_the_page_and_the_files_that_were_given(serve, tmp_path):
    (given := tmp_path / "given").mkdir()
    for path in (given / "a.replay", tmp_path / "outside.replay", given / "notes.txt"):
        shutil.copy(REPLAY, path)
    (given / "link.replay").symlink_to(tmp_path / "outside.replay")
    address = serve("watch", given)
    assert json.loads(ask(address, "/api/session")[1])["names"] == ["a.replay"]
    for path in (
        *("/api/replays/1", "/api/replays/-1", "/api/replays/a.replay", "/notes.txt", "/api/runs"),
        *("/../server.py", "/%2e%2e/server.py", "/page/main.js", f"/{tmp_path}/outside.replay"),
    ):
        assert ask(address, path)[0] == 404


def test_a_runs_own_game_is_run_only_when_it_is_named(serve, tmp_path):
    run = shutil.copytree(STORED / "format-1", tmp_path / "run")
    (code := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((run / "config.json").read_text()) | {"game": f"{code}:Trap"}
    (run / "config.json").write_text(json.dumps(config))
    status, text = ask(serve("watch", run), "/api/runs/0/game", "POST")
    assert (status, b"--game" in text, (tmp_path / "ran").exists()) == (422, True, False)
    assert ask(serve("watch", run, "--game", "cartpole"), "/api/runs/0/game", "POST")[0] == 200


def test_what_cannot_be_watched_is_refused_with_its_cause(cli, serve, tmp_path):
    (cut := tmp_path / "cut.replay").write_bytes(REPLAY.read_bytes()[:500])
    (empty := tmp_path / "empty").mkdir()
    (run := tmp_path / "run").mkdir()
    (run / "config.json").write_text('{"game"')
    for arguments, cause in [
        ([], "Name replays"),
        ([tmp_path / "none"], "no replay or run at"),
        ([cut], "is cut off"),
        ([__file__], "not a replay"),
        ([empty], "holds no .replay"),
        ([run], "is cut off, or is not a run's"),
        ([REPLAY, STORED / "format-1"], "not both"),
    ]:
        code, _, errors = cli("watch", *arguments)
        assert (code, cause in errors) == (2, True), errors
    with pytest.raises(AssertionError, match="cannot be used"):
        serve("watch", REPLAY, "--port", urlsplit(serve("watch", REPLAY)).port)


def test_long_curves_are_means_of_neighbours_and_follow_a_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "MAX_POINTS", 3)
    rows = [{"steps": n, "seconds": n, **({"elo": 10 * n} if n < 3 else {})} for n in range(6)]
    lines = [json.dumps(row) + "\n" for row in rows]
    (path := tmp_path / "metrics.jsonl").write_text("".join(lines))
    watched = curves.Curves(path)
    assert watched.now()["metrics"]["steps"] == [0.5, 2.5, 4.5]
    assert (watched.now()["metrics"]["elo"], watched.now()["latest"]) == ([5, 20, None], rows[-1])
    path.write_text("".join(lines[:2]))
    assert watched.now()["metrics"]["elo"] == [0, 10]
