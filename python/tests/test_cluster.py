import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import rocvet

RANKS, DISPATCHES = 256, 20


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def ranks(generate):
    return generate("large", f"--ranks={RANKS}", f"--dispatches={DISPATCHES}")


@pytest.fixture(scope="module")
def few_ranks(generate):
    return generate("training", "--ranks=3", "--steps=1")


@pytest.mark.parametrize("command", ["summary", "gaps", "check"])
def test_256_ranks_give_the_single_machine_answer(client, ranks, command):
    spread, local = (getattr(rocvet.open(ranks, client=where), command)() for where in [client, None])
    assert spread.raw == local.raw


def test_ranks_of_two_hosts_are_matched_as_on_one_machine(client, generate):
    capture = generate("lockstep", "--ranks=16", "--dispatches=80", "--layer=4")
    spread, local = (rocvet.open(capture, client=where).ranks() for where in [client, None])
    assert spread.raw == local.raw
    assert (spread.collectives, spread.straggler) == (20, 15)


def test_options_that_look_across_ranks_agree_too(client, few_ranks, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(
        '[[check]]\nuse = "rank-count"\nequals = 3\n[[check]]\nuse = "graph-bubbles"\nscope = "all"\n'
    )
    spread, local = (
        [
            trace.gaps(by="device"),
            trace.summary(by=["rank"], approximate=True, where=rocvet.Filter(rank=[2])),
            trace.check(rules),
        ]
        for trace in [rocvet.open(few_ranks, client=client), rocvet.open(few_ranks)]
    )
    assert spread == local
    assert {row.rank for row in spread[1].kernels} == {2}


def test_packed_rows_cross_machines(client, testdata):
    def rows(at):
        launches = rocvet.open(testdata / "graph-bubbles", client=at).gaps(by="launch")
        dispatches = rocvet.open(testdata / "counter-passes", client=at).counters(by="dispatch")
        return launches.raw["gpus"], dispatches.raw["counters"]

    assert rows(client) == rows(None)
    assert all(rows(client))


@pytest.mark.parametrize(
    ("method", "capture"),
    [
        *((method, "training") for method in ["explain", "steps", "ranks", "critical_path"]),
        *((method, "counter-passes") for method in ["counters", "roofline"]),
        ("unified_memory", "managed-memory"),
    ],
)
def test_every_analysis_gives_the_single_machine_answer(client, testdata, method, capture):
    spread, local = (getattr(rocvet.open(testdata / capture, client=at), method)() for at in [client, None])
    assert spread.raw == local.raw
    assert any(spread.raw.get(table) for table in spread.tables)


def test_a_worker_may_die_midway(client, ranks):
    def finished(dask_scheduler):
        return sum(task.state == "memory" for task in dask_scheduler.tasks.values())

    victim = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor() as pool:
        summary = pool.submit(rocvet.open(ranks, client=client).summary)
        while client.run_on_scheduler(finished) < 10 and not summary.done():
            time.sleep(0.01)
        assert not summary.done()
        os.kill(victim, signal.SIGKILL)
        assert summary.result().raw == rocvet.open(ranks).summary().raw
    assert summary.result().dispatches == RANKS * DISPATCHES


def test_an_unreadable_rank_is_named(client, generate, tmp_path):
    copy = shutil.copytree(generate("training", "--ranks=3", "--steps=1", "--format=csv"), tmp_path / "copy")
    # Its header is sound, so only the worker that reads it finds the fault.
    broken = sorted(copy.rglob("*kernel_trace.csv"))[1]
    lines = broken.read_text().splitlines(keepends=True)
    broken.write_text("".join([*lines[:3], "not,a,row\n", *lines[3:]]))
    with pytest.raises(rocvet.RocvetError, match=f"{broken.name}: line 4"):
        rocvet.open(copy, client=client).gaps()
