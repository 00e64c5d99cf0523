import json
import os
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.probe import Probe, ProbeBackend, alive, asked, eventually

from clair.errors import ModelError
from clair.offload.pool import Placement, Pool
from clair.offload.pool.ray_start import gpu_share


def probe_call(text):
    return partial(ProbeBackend().run, [(text,)], None)


def evaluate(source):
    return partial(eval, source)


def descendants():
    return set(alive(psutil.Process().children(recursive=True)))


@pytest.fixture
def make_pool(probe):
    pools = []

    def make(address=None, **settings):
        pools.append(Pool(Placement(address, actors=2), **{"start_seconds": 200, **settings}))
        return pools[-1]

    yield make
    for pool in pools:
        pool.close()


@pytest.fixture(scope="class")
def on_ray(tmp_path_factory):
    """One Ray for several tests, because each start takes seconds. Its temporary folder is a long one."""
    probe = Probe(tmp_path_factory.mktemp("probe"))
    long = probe.folder / ("t" * 70)
    long.mkdir()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**probe.environment, "TMPDIR": str(long)}.items():
            patch.setenv(name, value)
        patch.setattr(tempfile, "tempdir", None)
        before = descendants()
        with closing(Pool(Placement(actors=2), start_seconds=200)) as pool:
            assert descendants() == before, "Ray must wait for the first job"
            yield pool, probe, lambda: descendants() - before


class TestOnRay:
    @pytest.fixture(autouse=True)
    def _fresh_probe(self, on_ray):
        self.pool, self.probe, self.processes = on_ray
        (self.probe.folder / "seen").write_text("")
        (self.probe.folder / "go").unlink(missing_ok=True)

    def test_calls_run_side_by_side_and_outlive_their_actors(self):
        pool, probe = self.pool, self.probe
        with pool.in_use():
            held = [pool.submit(probe_call(f"hold {n}")) for n in range(2)]
            first = probe.holders(2)
            assert len(set(first)) == 2
            assert pool.place == "on Ray (2 actors)"
            assert all(psutil.Process(pid).cmdline()[0].startswith("ray::Worker") for pid in first)
            psutil.Process(first[0]).kill()
            assert probe.holders(3)[2] not in first
            probe.release()
            assert all(future.result(150).answers for future in held)

    def test_a_call_that_kills_or_raises_fails_alone(self):
        with self.pool.in_use():
            with pytest.raises(ModelError, match="died 3 times"):
                self.pool.submit(probe_call("crash")).result(150)
            assert self.probe.texts().count("crash") == 3
            with pytest.raises(ModelError, match="ValueError: this text is too much"):
                self.pool.submit(probe_call("raise")).result(150)

    def test_a_call_may_be_larger_than_the_object_store(self):
        with self.pool.in_use():
            assert self.pool.submit(partial(len, bytes(120_000_000))).result(150) == 120_000_000

    def test_a_killed_driver_is_replaced_and_leaves_nothing(self):
        with self.pool.in_use():
            held = self.pool.submit(probe_call("hold"))
            self.probe.holders()
            started = self.processes()
            (driver,) = [
                process for process, parent in asked(started, "ppid").items() if parent == os.getpid()
            ]
            folder = driver.cwd()
            driver.kill()
            self.probe.holders(2)
            assert not alive(started)
            assert not os.path.exists(folder)
            self.probe.release()
            assert held.result(150).answers
            assert self.pool.place == "on Ray (2 actors)"

    def test_it_listens_on_loopback_only_and_stops_when_idle(self, monkeypatch):
        monkeypatch.setattr(self.pool, "_idle_seconds", 0.2)
        with self.pool.in_use():
            self.pool.submit(os.getpid).result(250)
            started = self.processes()
            time.sleep(0.5)
            assert self.pool.place == "on Ray (2 actors)"
            sockets = [socket for own in asked(alive(started), "net_connections").values() for socket in own]
            listening = {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == "LISTEN"}
            assert listening == {"127.0.0.1"}
        eventually(lambda: not alive(started))


@pytest.mark.parametrize(
    ("stub", "deadline", "cause"),
    [
        ("import time; time.sleep(1000)", 1, "Ray did not start within 1 s"),
        ("raise OSError('the VPN is in the way')", 200, "OSError: the VPN is in the way"),
        ("import os; print('out of luck', flush=True); os._exit(3)", 200, "out of luck"),
    ],
    ids=["blocks", "raises", "dies"],
)
def test_calls_run_in_a_child_process_where_ray_cannot_start(make_pool, probe, stub, deadline, cause):
    probe.replace_ray(stub)
    pool = make_pool(start_seconds=deadline)
    with pool.in_use():
        assert psutil.Process(pool.submit(os.getpid).result(150)).ppid() == os.getpid()
        assert pool.place == "in a child process"
        assert cause in pool.without_ray


def test_calls_run_where_ray_is_not_installed(make_pool, probe):
    (probe.folder / "sitecustomize.py").write_text("import sys; sys.modules['ray'] = None")
    pool = make_pool()
    with pool.in_use():
        assert pool.submit(partial(sum, [1, 2])).result(150) == 3
        assert pool.without_ray == "Ray is not installed"


def test_ray_gets_another_try_after_an_idle_spell(make_pool, probe):
    pool = make_pool(idle_seconds=0)
    for attempt in ("first", "second"):
        probe.replace_ray(f"raise OSError('{attempt}')")
        with pool.in_use():
            pool.submit(os.getpid).result(150)
            assert attempt in pool.without_ray
        eventually(lambda: pool.without_ray is None)


def test_a_call_that_kills_the_child_process_fails_alone(make_pool, no_ray):
    pool = make_pool()
    with pool.in_use():
        fatal, other = pool.submit(probe_call("crash")), pool.submit(probe_call("fine"))
        with pytest.raises(ModelError, match="died 3 times"):
            fatal.result(150)
        assert other.result(150).answers


def test_a_cancelled_call_frees_its_worker(make_pool, probe, no_ray):
    pool = make_pool()
    with pool.in_use():
        held, dropped, other = (pool.submit(probe_call(text)) for text in ("hold", "dropped", "fine"))
        probe.holders()
        dropped.cancel()
        held.cancel()
        assert other.result(150).answers
    assert probe.texts() == ["hold", "fine"]


def test_workers_import_nothing_from_the_working_folder(make_pool, no_ray, tmp_path, monkeypatch):
    (tmp_path / "stranger.py").touch()
    monkeypatch.chdir(tmp_path)
    pool = make_pool()
    with pool.in_use(), pytest.raises(ModelError, match="No module named 'stranger'"):
        pool.submit(evaluate("__import__('stranger')")).result(150)


RECORDING_RAY = """
import json, os, sys, types
def module(name, **members):
    sys.modules[name] = types.SimpleNamespace(__path__=[], **members)
class Node:
    start_api_server = start_monitor = start_log_monitor = None
class Nvidia:
    get_current_node_num_accelerators = lambda: 4
    get_current_process_visible_accelerator_ids = lambda: ["0", "2"]
module("ray._private")
module("ray._private.node", Node=Node)
module("ray._private.accelerators", NvidiaGPUAcceleratorManager=Nvidia)
def init(**arguments):
    with open(os.path.join(os.environ["PROBE_FOLDER"], "init.json"), "w") as file:
        json.dump([arguments, dict(os.environ)], file)
    raise SystemError("recorded")
"""


def recorded_start(pool, probe):
    probe.replace_ray(RECORDING_RAY)
    with pool.in_use():
        pool.submit(os.getpid).result(150)
    return json.loads(Path(probe.folder, "init.json").read_text())


def test_a_local_ray_is_told_the_visible_gpus_and_none_of_the_users_hosts(make_pool, probe, monkeypatch):
    monkeypatch.setenv("RAY_REDIS_ADDRESS", "redis.example:6379")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "mine")
    arguments, environment = recorded_start(make_pool(), probe)
    assert (arguments["address"], arguments["num_gpus"], arguments["resources"]) == ("local", 2, {"TPU": 0})
    assert "RAY_REDIS_ADDRESS" not in environment
    assert len(environment["RAY_AUTH_TOKEN"]) == 64


def test_joining_a_cluster_keeps_the_users_token(make_pool, probe, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "mine")
    arguments, environment = recorded_start(make_pool("auto"), probe)
    assert (arguments["address"], environment["RAY_AUTH_TOKEN"]) == ("auto", "mine")
    assert "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" not in environment


@given(st.integers(1, 16), st.integers(1, 256))
def test_every_actor_fits_on_a_gpu(gpus, actors):
    share = gpu_share(gpus, actors)
    assert 0 < share <= 1
    assert gpus * int(1 / share + 1e-9) >= actors
