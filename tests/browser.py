"""Drives the monitor page in Chromium."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,900",
]


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def until(self, condition):
        """Returns what the condition gives, once that is true."""
        patient = WebDriverWait(self.driver, 60, 0.1, [StaleElementReferenceException])
        return patient.until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def shows(self, text, selector="main"):
        self.until(lambda: text in self.find(selector).text)

    def rows(self, card):
        """The cells of the table under a title."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))",
            f'section[aria-label="{card}"] tbody tr')

    def type(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def press(self, name):
        """Reaches a link or a button with the Tab key alone, and presses Enter."""
        def reached():
            self.type(webdriver.Keys.TAB)
            return self.driver.switch_to.active_element.accessible_name == name
        self.until(reached)
        self.type(webdriver.Keys.ENTER)

    def complaints(self):
        """What the console has shown since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
