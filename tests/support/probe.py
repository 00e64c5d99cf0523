"""A sentiment backend that a test can watch and hold up, installed as a third party's would be."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

from clair.offload.backends import Backend, Result

TESTS = Path(__file__).resolve().parents[1]


class ProbeBackend(Backend):
    def run(self, items, options):
        folder = Path(os.environ["PROBE_FOLDER"])
        answers = []
        for (text,) in items:
            with open(folder / "seen", "a", encoding="utf-8") as seen:
                seen.write(f"{os.getpid()} {os.environ.get('PROBE_NODE', '-')} {text}\n")
            while text.startswith("hold") and not (folder / "go").exists():
                time.sleep(0.02)
            if text == "crash":
                os._exit(1)
            if text == "raise":
                raise ValueError("this text is too much for me")
            time.sleep(float(os.environ.get("PROBE_SECONDS", 0)))
            answers.append({"clair_label": label(text), "clair_confidence": 0.9, "clair_uncertain": False})
        return Result(answers)


def label(text):
    return "positive" if sum(text.encode()) % 2 else "negative"


class Probe:
    """The test's side of it."""

    def __init__(self, folder):
        self.folder = folder
        info = folder / "probe-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: probe\nVersion: 1\n")
        (info / "entry_points.txt").write_text(
            "[clair.backends]\nsentiment_classification.probe = support.probe:ProbeBackend\n"
        )
        (folder / "seen").touch()
        self.environment = {"PROBE_FOLDER": str(folder), "PYTHONPATH": f"{folder}{os.pathsep}{TESTS}"}

    def replace_ray(self, source):
        (self.folder / "ray.py").write_text(source)

    def seen(self):
        """Return (pid, node, text) for each text that a worker was given."""
        return [line.split(" ", 2) for line in (self.folder / "seen").read_text("utf-8").split("\n")[:-1]]

    def texts(self):
        return [text for _, _, text in self.seen()]

    def holders(self, count=1):
        """Wait until held texts were met `count` times, and return the processes that met them."""

        def found():
            pids = [int(pid) for pid, _, text in self.seen() if text.startswith("hold")]
            return len(pids) >= count and pids

        return eventually(found)

    def release(self):
        (self.folder / "go").touch()


def eventually(condition, seconds=150, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(pause)
    return value


def asked(processes, question):
    """Return each process's answer to a method such as "name". One that ends meanwhile is left out."""
    answers = {}
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            answers[process] = getattr(process, question)()
    return answers


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, processes))
