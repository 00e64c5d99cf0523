"""The real server over stdio, for tests that signal it or run it under another program."""

import itertools
import json
import subprocess
import sys

from support.probe import eventually


class RawServer:
    def __init__(self, root, *words, prefix=(), env=None):
        command = [*prefix, sys.executable, "-m", "clair", "serve", "--root", root, *words]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
        self._ids = itertools.count()
        client = {"name": "test", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def text(self, tool, /, **arguments):
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        (block,) = result["content"]
        return block["text"]

    def call(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments).partition("\n")[0])

    def finished(self, job):
        def ended():
            now = self.call("clair_get", id=job["handle"])
            return now["status"] != "running" and now

        # Each look makes the server write a page of rows, which takes a core from the actors.
        return eventually(ended, 280, pause=0.4)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params})
        return number

    def _ask(self, method, params):
        number = self.request(method, params)
        while True:
            line = self.process.stdout.readline()
            assert line, f"the server ended with status {self.process.wait(60)}"
            # Anything but JSON-RPC on stdout fails here.
            message = json.loads(line)
            if message.get("id") == number:
                return message["result"]
