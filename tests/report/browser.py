"""Drives a headless Chromium through its DevTools pipe, so that no port is opened."""

import base64
import contextlib
import json
import os
import subprocess
from pathlib import Path

from support import require, start

_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-gpu"),
    # A container has neither user namespaces nor much shared memory.
    *("--no-sandbox", "--no-zygote", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Browser:
    """`problems` has what the page has logged or thrown, and `requests` what it has loaded."""

    def __init__(self, process):
        self._process, self._unread, self._serial = process, b"", 0
        self._session, self._events = None, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def call(self, method, **params):
        self._serial += 1
        message = {"id": self._serial, "method": method, "params": params}
        if self._session:
            message["sessionId"] = self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _seen(self, *methods):
        return [event["params"] for event in self._events if event["method"] in methods]

    @property
    def problems(self):
        return self._seen("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled")

    @property
    def requests(self):
        return [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]

    def open(self, path, width=1300, scheme="light"):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self._events.clear()
        self.call("Page.navigate", url=Path(path).as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    @staticmethod
    def _all(selector):
        return f"[...document.querySelectorAll({json.dumps(selector)})]"

    def texts(self, selector):
        return self.evaluate(f"{self._all(selector)}.map((each) => each.textContent)")

    def on(self, selector, code, text=None):
        """Runs `code` with `element` as the first that matches, and has this text."""
        wanted = json.dumps(text)
        found = f"{self._all(selector)}.find((each) => [each.textContent, null].includes({wanted}))"
        return self.evaluate(f"{{ const element = {found}; {code} }}")

    def point(self, selector, text=None, across=0.5):
        code = "element.scrollIntoView({block: 'center'}); element.getBoundingClientRect().toJSON()"
        box = self.on(selector, code, text)
        place = {"x": box["x"] + box["width"] * across, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, text=None):
        place = self.point(selector, text)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys):
        for key in keys:
            code = _KEY_CODES.get(key, 0)
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def choose(self, selector, value):
        change = "element.dispatchEvent(new Event('change'))"
        self.on(selector, f"element.value = {json.dumps(value)}; {change}")

    def screenshot(self, path, whole=True):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        options = {"clip": {**size, "scale": 1}, "captureBeyondViewport": True} if whole else {}
        picture = self.call("Page.captureScreenshot", **options)["data"]
        Path(path).write_bytes(base64.b64decode(picture))


@contextlib.contextmanager
def chromium(folder):
    # It takes commands on descriptor 3, and answers on 4.
    shell = "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"
    command = require("chromium"), *_FLAGS, f"--user-data-dir={folder}/profile"
    homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(folder))
    with start(*shell, *command, cwd=folder, env=homes, stderr=subprocess.DEVNULL) as process:
        yield Browser(process)
