import asyncio
import contextlib
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from playout.viewer.server import Serving, listening

# Without these, Chromium tries to reach its maker's servers.
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]
FLAGS = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
PATIENCE = 600_000  # Milliseconds. A page may have to wait for the compiler.


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "These tests need chromium on the PATH: apt-get install chromium"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser):
    """A page that must raise no error, and ask for nothing from elsewhere."""
    page = browser.new_page(viewport={"width": 1100, "height": 760})
    page.set_default_timeout(PATIENCE)
    page.problems = []
    own = ("http://127.0.0.1:", "file:", "data:")
    page.on("console", lambda one: one.type == "error" and page.problems.append(one.text))
    page.on("pageerror", lambda error: page.problems.append(error.stack))
    page.on("request", lambda one: one.url.startswith(own) or page.problems.append(one.url))
    yield page
    page.close()
    assert page.problems == []


@pytest.fixture
def serve(monkeypatch, cli):
    """Run `playout watch` or `play` in this process, and return the address of its server."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    stack, addresses = contextlib.AsyncExitStack(), []

    def wait_for(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    def serve_meanwhile(site, serving: Serving):
        addresses.append(wait_for(stack.enter_async_context(listening(site, serving))))

    def start(command, *arguments):
        monkeypatch.setattr(f"playout.cli.{command}.serve", serve_meanwhile)
        code, _, errors = cli(command, *arguments)
        assert code == 0, errors
        return addresses[-1]

    yield start
    wait_for(stack.aclose())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
