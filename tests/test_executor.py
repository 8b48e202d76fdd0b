import json
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client

from procmem import executor
from procmem.errors import ProcmemError
from procmem.executor import Processes

from samples import run, shop_runs, step

# It scores a memory by whether it knows a step, and notes which process asked.
EVALUATION = 'echo $PPID >> {log}; grep -q ship_order "$PROCMEM_MEMORY/graphs/main.json" && echo 1 || echo 0'


@pytest.fixture
def many_runs(tmp_path):
    """Enough for several jobs of each kind: import, study and alignment."""
    dice, path = random.Random(0), tmp_path / "runs.jsonl"
    with path.open("w") as file:
        for n in range(1500):
            actions = ["find_user", dice.choice(["get_order", "get_bill"]), "ship_order", *["refund"] * (n % 3 == 0)]
            steps = [step(action, f"It is done. {'.' * 200}", args={"id": f"A{n // 3:05}"}) for action in actions]
            file.write(json.dumps(run(f"r{n}", *steps, task_id=f"t{n // 3}", success=n % 3 > 0)) + "\n")
    return path


def learned_tree(repo, *args):
    repo.procmem("learn", *args)
    return repo.git("rev-parse", "HEAD^{tree}")


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, on loopback."""
    with ExitStack() as stack:

        def start(*args):
            command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = {name: start("worker", "--name", name, "--no-nanny", "--nthreads", "1") for name in "ab"}
        client = stack.enter_context(Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=60))
        client.wait_for_workers(2, 60)
        yield client, workers


def test_a_cluster_that_loses_a_worker_local_processes_and_one_process_commit_the_same_tree(repo, many_runs, cluster):
    client, workers = cluster
    alone, several = repo.clone("alone"), repo.clone("several")
    address = client.scheduler_info()["address"]
    with subprocess.Popen(["procmem", "learn", many_runs, "--scheduler", address], cwd=repo.path) as learning:
        while not (busy := [worker for worker, jobs in client.processing().items() if jobs]):
            assert learning.poll() is None, "no job reached the cluster"
            time.sleep(0.01)
        workers[client.scheduler_info()["workers"][busy[0]]["name"]].kill()
    assert learning.returncode == 0 and len(client.nthreads()) == 1
    assert "skip refund" in repo.git("show", "HEAD:graphs/main/corrections.json")
    tree = learned_tree(alone, many_runs, "--jobs", 1)
    assert repo.git("rev-parse", "HEAD^{tree}") == tree == learned_tree(several, many_runs, "--jobs", 2)


def test_rollouts_give_one_verdict_wherever_they_run_and_leave_this_process_only_when_asked(repo, cluster, tmp_path):
    client, workers = cluster
    ways = {"here": (), "jobs": ("--jobs", 2), "dask": ("--scheduler", client.scheduler_info()["address"])}
    verdicts, askers = set(), {}
    for name, options in ways.items():
        copy, log = repo.clone(name), tmp_path / f"{name}.log"
        output = copy.learn(shop_runs(), "--eval", EVALUATION.format(log=log), *options).stdout
        verdicts.add((output.partition("Rollout gate:")[2].partition("Cost")[0], copy.git("rev-parse", "HEAD^{tree}")))
        askers[name] = {*map(int, log.read_text().split())}
    assert len(verdicts) == 1 and "1.00 against 0.00" in verdicts.pop()[0]
    assert askers["here"] == {os.getpid()} and os.getpid() not in askers["jobs"]
    assert askers["dask"] <= {worker.pid for worker in workers.values()}


def test_a_scheduler_that_is_gone_or_has_no_workers_is_named_and_the_runs_stay_pending(repo, cluster, monkeypatch):
    client, workers = cluster
    monkeypatch.setattr(executor, "_WAIT_SECONDS", 1)
    address = client.scheduler_info()["address"]
    for worker in workers.values():
        worker.kill()
    while client.nthreads():
        time.sleep(0.05)
    repo.load(shop_runs())
    assert "has no workers" in repo.procmem("refine", "--scheduler", address, code=1).stderr
    client.shutdown()
    assert "No Dask scheduler answers" in repo.procmem("refine", "--scheduler", address, code=1).stderr
    assert repo.pending() == 24


def test_a_local_worker_that_dies_is_a_clear_error():
    with Processes(2, 1) as processes, pytest.raises(ProcmemError, match="--jobs 1"):
        list(processes.map(os._exit, [1, 1]))


def test_workers_run_no_module_of_the_repo_and_end_with_a_parent_that_is_killed(repo, many_runs):
    for module in ("multiprocessing", "procmem", "pickle"):
        repo.write(f"{module}.py", "open('ran', 'w')")
    with subprocess.Popen(["procmem", "learn", many_runs, "--jobs", "2"], cwd=repo.path) as learning:
        while not any((repo.path / ".git/procmem/runs/main").glob("*.jsonl")):
            assert learning.poll() is None
            time.sleep(0.01)
        children = psutil.Process(learning.pid).children()
        learning.kill()
    _, left = psutil.wait_procs(children, 10)
    assert len(children) >= 2 and all(child.status() == psutil.STATUS_ZOMBIE for child in left)
    assert not (repo.path / "ran").exists()
