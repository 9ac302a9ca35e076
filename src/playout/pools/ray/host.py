"""The Ray actor behind every worker.

It travels by value and imports nothing of Playout, so it can report a node that has another
Playout, or none.
"""

import contextlib
import hashlib
import importlib.util
import os
import pickle
import sys
from pathlib import Path
from typing import Any


class Host:
    def greet(self, paths: list[str], folder: Path) -> tuple[str | None, str, str]:
        """Return the digest of this node's Playout, and the node's id and address."""
        import ray

        sys.path += [path for path in paths if path not in sys.path]
        with contextlib.suppress(OSError):  # Relative paths work where the nodes share a disk.
            os.chdir(folder)
        node = ray.get_runtime_context().get_node_id()
        return source_digest(), node, ray.util.get_node_ip_address()

    def open(self, recipe: bytes) -> None:
        """Make the object whose methods are called. It takes the place of an earlier one."""
        if hasattr(self, "_tenant"):
            self._tenant.close()
        self._tenant: Any = pickle.loads(recipe)()

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._tenant, method)(*arguments)


def source_digest() -> str | None:
    """Users edit Playout, so its version number does not tell whether two nodes play alike."""
    spec = importlib.util.find_spec("playout")
    if spec is None or spec.origin is None:
        return None
    root, digest = Path(spec.origin).parent, hashlib.sha256()
    for path in sorted(root.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
