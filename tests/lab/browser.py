"""Headless Chromium, driven over the pipes of its DevTools protocol."""

import base64
import contextlib
import itertools
import json
import os
import signal
import subprocess

from tests.lab.tools import eventually, tool

# Every host name fails to resolve, so the browser's own services stay silent too.
_OFFLINE = ("--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-proxy-server")


class Browser:
    def __init__(self, process):
        self._process = process
        self._numbers = itertools.count(1)
        self._session = {}
        self._unread = b""
        self.faults = []  # Exceptions of scripts, and what the content security policy refused.
        self.requested = []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")

    def _call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != number:
            if answer.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
                self.faults.append(answer["params"])
            elif answer.get("method") == "Network.requestWillBeSent":
                self.requested.append(answer["params"]["request"]["url"])
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            data = self._process.stdout.read1(1 << 20)
            assert data, "the browser has ended"
            self._unread += data
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, url, *, width=1280, height=900, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        for address in ("about:blank", url):
            self._call("Page.navigate", url=address)
            eventually(lambda address=address: self._has_loaded(address))

    def _has_loaded(self, address):
        return self.evaluate(f"document.readyState == 'complete' && location.href == {json.dumps(address)}")

    def evaluate(self, script):
        answer = self._call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def shown(self, selector):
        """The text of each such element that can be seen."""
        visible = f"[...document.querySelectorAll({json.dumps(selector)})].filter((each) => each.checkVisibility())"
        return [" ".join(text.split()) for text in self.evaluate(f"{visible}.map((each) => each.innerText)")]

    def click(self, selector, text=""):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        wanted = f"(each) => each.checkVisibility() && each.textContent.includes({json.dumps(text)})"
        self.evaluate(f"{found}.find({wanted}).click(); new Promise((done) => setTimeout(done, 50))")

    def type(self, text):
        """In place of what the page's input has."""
        self.evaluate("document.querySelector('input').select()")
        self._call("Input.insertText", text=text)

    def screenshot(self):
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])


@contextlib.contextmanager
def running(folder):
    options = ("--headless", "--no-sandbox", f"--user-data-dir={folder}", "--remote-debugging-pipe", *_OFFLINE)
    # It reads from descriptor 3, and writes to 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", tool("chromium"), *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
