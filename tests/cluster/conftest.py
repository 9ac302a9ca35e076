import pytest
from clusters import await_free_cpus, two_nodes


@pytest.fixture(scope="module")
def nodes():
    with two_nodes() as cluster:
        yield cluster


@pytest.fixture
def cluster(nodes):
    """Two nodes, with both CPUs free."""
    if not nodes.worker_nodes:
        nodes.add_node(num_cpus=1)
    await_free_cpus()
    return nodes
