"""The review page, as a browser would use it."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from bs4 import BeautifulSoup
from starlette.testclient import TestClient

from vtharness.web.app import app_for
from vtharness.web.worker import perform

PORT, TOKEN = 8123, "the-token"
ADDRESS = f"http://127.0.0.1:{PORT}"


class InProcess:
    """Stands in for a child process, which is slow to start."""

    def reports(self, task):
        stages = []
        ending = perform(task, stages.append)
        return [*(("stage", one) for one in stages), ending]

    def cancel(self):
        pass

    def close(self):
        pass


class Page:
    def __init__(self, browser, response):
        self.browser, self.status, self.html = browser, response.status_code, response.text
        self.url, self.soup = str(response.url), BeautifulSoup(response.text, "lxml")
        self.text = " ".join(self.soup.get_text().split())

    def cells(self, table):
        rows = self.soup.select(f"{table} tbody tr")
        return [[" ".join(cell.get_text().split()) for cell in row.select("th, td:not(.bar-cell)")] for row in rows]

    def submit(self, action, fields=None, files=None, **more):
        """The first form whose address ends so, with its hidden fields."""
        form = self.soup.select_one(f'form[action$="{action}"]')
        hidden = {one["name"]: one["value"] for one in form.select("input[type=hidden]")}
        return self.browser.post(form["action"], hidden | (fields or {}) | more, files)

    def confirm(self):
        return self.submit("/confirm", by="Ada")


class Browser:
    def __init__(self, shelf):
        self.app, self._stack = app_for(shelf, PORT, TOKEN), ExitStack()
        self.client = self._stack.enter_context(TestClient(self.app, ADDRESS))
        self.client.get(f"/?token={TOKEN}", follow_redirects=False)

    def close(self):
        self._stack.close()

    def get(self, path):
        return Page(self, self.client.get(path))

    def post(self, path, fields, files=None):
        """Waits for the job that it begins."""
        response = self.client.post(path, data=fields, files=files, headers={"Origin": ADDRESS}, follow_redirects=False)
        while self.app.state.desk.jobs.running():
            time.sleep(0.01)
        return self.get(response.headers["location"]) if response.is_redirect else Page(self, response)


@contextmanager
def served(*arguments):
    """The real command. Yields its process and the address that it prints."""
    command = [sys.executable, "-m", "vtharness", "serve", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[1]
        finally:
            server.send_signal(signal.SIGINT)
