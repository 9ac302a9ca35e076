"""Real Ray clusters for tests. Ray is started only where it has no route out."""

import contextlib
import os
import signal
import time

import psutil
import pytest

HAS_NO_ROUTE = all(name == "lo" or not one.isup for name, one in psutil.net_if_stats().items())
needs_no_route = pytest.mark.skipif(
    not HAS_NO_ROUTE, reason="Ray queries metadata addresses; run this under .ci/no-route"
)
PATIENCE = 180
# So that a dead node is noticed within seconds, and a busy one is still not taken for dead.
_QUICK_CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}


@contextlib.contextmanager
def two_nodes():
    """Yield a cluster of two nodes with one CPU each. This process is connected to it."""
    import ray
    from ray.cluster_utils import Cluster

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        head = {"num_cpus": 1, "include_dashboard": False, "_system_config": _QUICK_CHECKS}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        handler = signal.getsignal(signal.SIGTERM)
        try:
            cluster.add_node(num_cpus=1)
            ray.init(cluster.address, logging_level="ERROR", log_to_driver=False)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
            signal.signal(signal.SIGTERM, handler)


def await_free_cpus(count=2):
    import ray

    until(lambda: ray.available_resources().get("CPU", 0) >= count)


def until(condition, step=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        step()


def pid_of(worker):
    import ray

    return ray.get(worker.actor.__ray_call__.remote(lambda _: os.getpid()))


def kill(worker):
    os.kill(pid_of(worker), signal.SIGKILL)


def kill_the_second_node(cluster):
    (node,) = cluster.worker_nodes
    cluster.remove_node(node, allow_graceful=False)
