"""A real browser, and the checks that every page it shows must pass."""

import os
import shutil
from functools import cache
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest

from tests.serving import MAIL_OFF, load_demo, serve
from tests.support import need

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
PHONE = {"width": 375, "height": 700}
INSTALL = "is not installed: pip install -e '.[browser]'"


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, and Django refuses queries while one runs.

    So the browser lasts for one module only, and that module's tests reach the console over HTTP.
    """
    need(find_spec("playwright"), f"Playwright {INSTALL}")
    chosen = os.environ.get("TEST_CHROMIUM")
    program = next(filter(None, map(shutil.which, [chosen] if chosen else BROWSERS)), None)
    need(program, "Chromium was not found: install it, or set TEST_CHROMIUM to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Open a page with cookies of its own. Takes Playwright's context options, such as `base_url`.

    The test fails if a script does, or if a page asks a host other than that of `base_url` for anything.
    """
    contexts, script_errors, foreign = [], [], []

    def new_page(**options):
        ours = ("", urlsplit(options.get("base_url", "")).netloc)

        def watch(request):
            leaving = request.is_navigation_request() and not request.frame.parent_frame  # To sign on.
            if not leaving and urlsplit(request.url).netloc not in ours:
                foreign.append(request.url)

        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options))
        contexts[-1].on("request", watch)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: script_errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and script_errors.append(line))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert not foreign
    assert not script_errors


@pytest.fixture
def assert_accessible():
    """Check a page against WCAG 2.2 AA and axe's best practices."""
    need(find_spec("axe_playwright_python"), f"axe {INSTALL}")
    from axe_playwright_python.sync_playwright import Axe

    def assert_accessible(page):
        results = Axe().run(page, options={"runOnly": RULES, "resultTypes": ["violations"]})
        assert not results.violations_count, f"{page.url}\n{results.generate_report()}"

    return assert_accessible


@pytest.fixture(scope="session")
def fresh_demo(tmp_path_factory):
    """Gives a folder with an untouched demo, which is loaded once and then copied.

    Each copy goes where it was loaded, since the demo's sources are stored with their full paths.
    """

    @cache
    def loaded(**settings):
        folder = tmp_path_factory.mktemp("demo")
        load_demo(folder, **settings)
        return folder, shutil.copytree(folder, tmp_path_factory.mktemp("untouched") / "demo")

    def fresh_demo(**settings):
        folder, untouched = loaded(**settings)
        shutil.rmtree(folder)
        return shutil.copytree(untouched, folder)

    return fresh_demo


@pytest.fixture(scope="module")
def demo(browser, fresh_demo, request):
    """Its mail is off, unless the module sets `DEMO_MAILBOX = True`."""
    settings = {} if getattr(request.module, "DEMO_MAILBOX", False) else MAIL_OFF
    with serve(fresh_demo(**settings), "--demo", **settings) as server:
        yield server
    assert server.log.read_text() == ""


@pytest.fixture
def sign_in(demo, new_page):
    def sign_in(role, **options):
        page = new_page(base_url=demo.url, **options)
        name, password = demo.sign_in_for(role)
        page.goto("/")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("heading", name="Requests", exact=True).wait_for()
        return page

    return sign_in


@pytest.fixture
def look(assert_accessible):
    """Check a page with axe, and that it does not scroll sideways on a phone.

    With TEST_SCREENSHOTS naming a folder, save its picture there at both sizes, in light and dark, and check the
    dark one too.
    """

    def picture(page, name):
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            # Hiding the caret sets an inline style, which the content security policy refuses.
            page.screenshot(path=f"{folder}/{name}.png", full_page=True, caret="initial")
            page.emulate_media(color_scheme="dark")
            page.screenshot(path=f"{folder}/{name}-dark.png", full_page=True, caret="initial")
            if not name.endswith("-narrow"):
                assert_accessible(page)
            page.emulate_media(color_scheme="light")

    def look(page, name):
        page.wait_for_load_state()
        assert_accessible(page)
        picture(page, name)
        size = page.viewport_size
        if size["width"] > PHONE["width"]:
            page.set_viewport_size(PHONE)
            picture(page, f"{name}-narrow")
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= page.viewport_size["width"], f"{name} scrolls sideways: it is {width}px wide"
        page.set_viewport_size(size)

    return look
