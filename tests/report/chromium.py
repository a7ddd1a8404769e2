"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import pathlib
import select
import subprocess
from typing import Any

PATIENCE_SECONDS = 60
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Chromium:
    """One tab. `complaints` and `requests` hold what has happened since the page was opened."""

    def __init__(self, profile: pathlib.Path) -> None:
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()
        # The sandbox needs privileges that containers lack, and the pages are the test's own.
        flags = ["--headless", "--hide-scrollbars", "--no-sandbox", "--disable-gpu",
                 "--disable-dev-shm-usage",
                 "--disable-background-networking", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
                 f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=commands, stdout=replies,
            env={**os.environ, "XDG_CONFIG_HOME": str(profile), "XDG_CACHE_HOME": str(profile)})
        os.close(commands)
        os.close(replies)
        self._unread = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        self._has_loaded = False
        self.complaints: list[Any] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.close(self._commands)  # Chromium leaves when its pipe does.
        self._process.wait(PATIENCE_SECONDS)
        os.close(self._replies)

    def _receive(self) -> dict[str, Any]:
        while b"\0" not in self._unread:
            is_ready = select.select([self._replies], [], [], PATIENCE_SECONDS)[0]
            piece = os.read(self._replies, 1 << 20) if is_ready else b""
            if not piece:
                raise RuntimeError("Chromium does not answer")
            self._unread += piece
        text, self._unread = self._unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        event = message.get("method")
        self._has_loaded |= event == "Page.loadEventFired"
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.complaints.append(message["params"])
        if event == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._last_id:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                          awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{script}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def settle(self) -> None:
        """Waits until what follows from a layout has been drawn."""
        self.evaluate(f"{TWO_FRAMES}.then(() => {TWO_FRAMES})")

    def open(self, page: pathlib.Path, width: int = 1280, scheme: str = "light") -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.complaints, self.requests, self._has_loaded = [], [], False
        self.call("Page.navigate", url=page.as_uri())
        while not self._has_loaded:
            self._receive()
        self.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.settle()

    def mouse(self, kind: str, x: float, y: float, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)
        self.settle()

    def photograph(self, selector: str, picture: pathlib.Path) -> None:
        clip = self.evaluate(
            f"(box => ({{x: box.x + scrollX, y: box.y + scrollY, width: box.width,"
            f" height: box.height, scale: 1}}))"
            f"(document.querySelector({json.dumps(selector)}).getBoundingClientRect())")
        reply = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        picture.write_bytes(base64.b64decode(reply["data"]))
