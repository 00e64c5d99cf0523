"""An MCP server of the 2025 era that misbehaves on request. It imports no SDK, so it starts at once.

    python mock_upstream.py [--tools FILE] [--log FILE] [--page N] [--fault NAME]

With `--tools`, it lists that file's tools, read again for each request, and each returns its arguments.
"""

import argparse
import itertools
import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

TOOLS = "echo count result fail crash hang progress ask about spawn notify write read_file half"
NESTED = {"type": "array", "items": {"type": "object", "required": ["to"]}}
STRICT = {"type": "object", "properties": {"edits": NESTED}, "required": ["path", "edits"]}


def entry(*words, **settings):
    """Return this server's manifest entry."""
    return {"command": sys.executable, "args": ["-S", __file__, *map(str, words)], **settings}


def events(log):
    """Return the methods and tools that a server with `--log` was asked for, and "start" for each start."""
    return Path(log).read_text().split() if Path(log).exists() else []


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


class RefusalError(Exception):
    pass


class Mock:
    """One session. `send` takes each message for the client."""

    def __init__(self, tools=None, log=None, page=1000, fault=None, name="mock"):
        self.tools_file, self.log, self.page, self.fault, self.name = tools, log, page, fault, name
        self.counter = itertools.count(1)
        self.ids = itertools.count(1)
        self.answers = {}
        self.capabilities = None
        self.note("start")

    def note(self, event):
        if self.log:
            with open(self.log, "a") as file:
                print(event, file=file)

    def handle(self, message, send):
        method, params = message.get("method"), message.get("params") or {}
        if method is None:
            self.answers.pop(message["id"]).put(message)
            return
        self.note(params["name"] if method == "tools/call" else method)
        if self.fault == "mute" or (method == "server/discover" and self.fault == "ignore-probe"):
            return
        if method == "prompts/list" and self.fault == "ignore-prompts":
            return
        if method == "server/discover" and self.fault == "exit-on-probe":
            os._exit(1)
        if "id" in message:
            try:
                reply = {"result": self.answer(method, params, send)}
            except RefusalError as refusal:
                reply = {"error": refusal.args[0]}
            send({"jsonrpc": "2.0", "id": message["id"], **reply})

    def tools(self):
        if self.tools_file:
            return json.loads(Path(self.tools_file).read_text(encoding="utf-8"))["tools"]
        plain = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS.split()]
        return [*plain, {"name": "strict", "inputSchema": STRICT}]

    def answer(self, method, params, send):
        match method:
            case "initialize":
                self.capabilities = params["capabilities"]
                return {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {"listChanged": True}, "prompts": {}, "resources": {}},
                    "serverInfo": {"name": "mock", "version": "1"},
                    "instructions": "Handle with care.",
                }
            case "ping":
                return {}
            case "tools/list":
                if self.fault == "always-changing":
                    send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
                start, tools = int(params.get("cursor", 0)), self.tools()
                more = start + self.page < len(tools) or self.fault == "endless-pages"
                following = {"nextCursor": str(start + self.page)} if more else {}
                return {"tools": tools[start : start + self.page], **following}
            case "tools/call":
                return self.call(params["name"], params.get("arguments"), params.get("_meta", {}), send)
            case "prompts/list":
                return {"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}, {"no": "name"}]}
            case "prompts/get":
                greeting = text(f"{self.name} greets {params['arguments']['who']}")["content"][0]
                return {"messages": [{"role": "user", "content": greeting}]}
            case "resources/list":
                return {"resources": [{"name": "notes", "uri": "mock://notes"}]}
            case "resources/templates/list":
                return {"resourceTemplates": [{"name": "page", "uriTemplate": self.name + "://page/{n}"}]}
            case "resources/read":
                return {"contents": [{"uri": params["uri"], "text": f"{self.name} has {params['uri']}"}]}
        raise RefusalError({"code": -32601, "message": "Method not found"})

    def call(self, name, arguments, meta, send):
        match name:
            case "count":
                time.sleep(arguments.get("seconds", 0))
                return {**text(next(self.counter)), "isError": arguments.get("error", False)}
            case "result" | "read_file":
                return arguments["result"]
            case "fail":
                raise RefusalError(arguments)
            case "crash":
                print(arguments.get("words", ""), file=sys.stderr, flush=True)
                os._exit(3)
            case "hang":
                threading.Event().wait()
            case "progress":
                for step in range(1, arguments["steps"] + 1):
                    time.sleep(arguments.get("seconds", 0))
                    report = {
                        "progressToken": meta["progressToken"],
                        "progress": step,
                        "message": f"step {step}",
                    }
                    send({"jsonrpc": "2.0", "method": "notifications/progress", "params": report})
            case "ask":
                id, answer = f"ask-{next(self.ids)}", queue.Queue()
                self.answers[id] = answer
                send({"jsonrpc": "2.0", "id": id, **arguments})
                return text(answer.get())
            case "about":
                facts = {"pid": os.getpid(), "cwd": os.getcwd(), "argv": sys.argv, "env": dict(os.environ)}
                return text({**facts, "name": self.name, "capabilities": self.capabilities})
            case "half":
                return text("a\ud83d")
            case "spawn":
                return text(spawn())
            case "notify":
                send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        return text(arguments)


def spawn():
    """Start a child that ignores SIGTERM, and a daemon that has left its group and its parent."""
    stubborn = "import signal, time; signal.signal(15, signal.SIG_IGN); print(flush=True); time.sleep(120)"
    child = subprocess.Popen([sys.executable, "-Sc", stubborn], stdout=subprocess.PIPE)
    child.stdout.readline()
    daemon = "import subprocess as s; print(s.Popen(['sleep', '120'], start_new_session=True, stdout=-3).pid)"
    return [os.getpid(), child.pid, int(subprocess.check_output([sys.executable, "-Sc", daemon]))]


def main():
    parser = argparse.ArgumentParser()
    for option in ("--tools", "--log", "--fault"):
        parser.add_argument(option)
    parser.add_argument("--page", type=int, default=1000)
    parser.add_argument("--name", default="mock")
    mock = Mock(**vars(parser.parse_args()))
    lock = threading.Lock()

    def send(message):
        with lock:
            if mock.fault == "noise":
                print('Listening...\n{"level": "info"}\n{broken')
                print("x" * 100_000, file=sys.stderr)
            print(json.dumps(message), flush=True)

    for line in sys.stdin.buffer:
        threading.Thread(target=mock.handle, args=(json.loads(line), send), daemon=True).start()
    os._exit(0)


if __name__ == "__main__":
    main()
