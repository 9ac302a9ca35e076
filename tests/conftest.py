import os
import signal

import hypothesis
import pytest

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # A busy machine must not slow the tests a hundredfold.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its exit code, output and errors."""
    from playout.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def gpu(monkeypatch, request):
    """With this, `games_on="cuda"` works on the device "cpu"; see gpu_stand_ins."""
    pytest.importorskip("numba_cuda", reason="needs the extra cuda")
    import gpu_stand_ins

    is_thorough = request.node.get_closest_marker("slow") is not None
    return gpu_stand_ins.install(monkeypatch, for_sm_90_too=is_thorough)
