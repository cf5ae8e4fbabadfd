"""One headless Chromium for all tests of pages."""
import atexit
import functools
import json
import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1500,1000"]


@functools.cache
def driver():
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    started = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    atexit.register(started.quit)
    return started


class Page:
    """Within `with`, a page that must log nothing and ask only for what lies under `home`."""

    def __init__(self, url, home=None):
        self.driver, self.url, self.home = driver(), url, home or url

    def __enter__(self):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        self.driver.get_log("performance")
        self.driver.get(self.url)
        return self

    def __exit__(self, failure, *_):
        # Debian 13's dygraphs remarks on points outside the view, as there are after any zoom.
        console = [entry for entry in self.driver.get_log("browser")
                   if not re.search(r"\d points out of [XY] bounds", entry["message"])]
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        self.driver.get("about:blank")
        asked = {event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"}
        assert console == [], console
        assert failure or asked and all(url.startswith((self.home, "data:")) for url in asked)

    def find(self, selector):
        return self.until(lambda: self.driver.find_elements("css selector", selector))[0]

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".map(element => element.textContent)", selector)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def until(self, condition):
        return WebDriverWait(self.driver, 60, poll_frequency=0.05).until(lambda _: condition())
