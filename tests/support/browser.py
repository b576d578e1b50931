"""The dashboard in Chromium. If TICKRUNNER_SCREENSHOTS names a folder, `look` fills it."""

import os
import shutil
from contextlib import contextmanager

import pytest

SIZES = {"desktop": {"width": 1180, "height": 800}, "phone": {"width": 375, "height": 740}}

# The text that is cut short, or that has under 4.5:1 against what is behind it.
_HARD_TO_READ = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((each) => each / 255)
      .map((each) => (each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((each) => each.data?.trim());
  return [...document.querySelectorAll("body *")].filter((node) => {
    if (!hasText(node) || !node.checkVisibility()) return false;
    const style = getComputedStyle(node), ratio = light(style.color) / light(behind(node));
    const isCut = style.overflowX === "hidden" && node.scrollWidth > node.clientWidth;
    return isCut || Math.max(ratio, 1 / ratio) < 4.5;
  }).map((node) => node.outerHTML.slice(0, 100));
}"""


@contextmanager
def chromium(size):
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    # Chromium's own background requests must not leave the machine.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=offline)
        yield browser.new_page(viewport=SIZES[size])


class Tab:
    def __init__(self, page, size):
        self.page, self.size, self.surprises = page, size, []
        page.on("dialog", self.surprises.append)
        page.on("pageerror", self.surprises.append)
        page.on("console", self._note)

    def _note(self, message):
        if "Failed to load resource" not in message.text:  # Tests ask for refusals too.
            self.surprises.append(message.text)

    def enter(self, address):
        self.base = address.partition("/?")[0]
        self.page.goto(address)

    def go(self, path):
        self.page.goto(self.base + path)

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).first

    def press(self, name):
        """With the keyboard, to which a page answers even just after a refresh."""
        with self.page.expect_navigation():
            self.button(name).press("Enter")

    def sees(self, text, selector="body"):
        from playwright.sync_api import expect

        expect(self.page.locator(selector).first).to_contain_text(text)

    def text(self, selector="main"):
        return self.page.locator(selector).first.inner_text()

    def all(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def look(self, name):
        """In both colour schemes the page must fit the window, and all of it must be legible."""
        assert self.page.locator("main script, img").count() == 0
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            width = self.page.evaluate("document.documentElement.scrollWidth")
            assert width <= SIZES[self.size]["width"], name
            assert self.page.evaluate(_HARD_TO_READ) == [], name
            if folder := os.environ.get("TICKRUNNER_SCREENSHOTS"):
                file = f"{folder}/{name}-{self.size}-{scheme}"
                self.page.screenshot(path=f"{file}.png")
                self.page.screenshot(path=f"{file}-whole.png", full_page=True)
