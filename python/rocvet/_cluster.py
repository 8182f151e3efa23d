"""Runs one command over a Dask cluster: the binary lists the ranks, reduces each, and merges them."""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rocvet._binary import RocvetError, binary, outcome, run

if TYPE_CHECKING:
    from distributed import Client

# Results are fetched this many at a time, so the client never holds them all.
_RESULTS_AT_ONCE = 64
# Further tries for a task whose binary was killed. Dask itself reruns those of a dead worker.
_RETRIES = 2


def _reduce(shard: bytes, command: Sequence[str]) -> bytes:
    # The shard names its own files, so the path is only a placeholder.
    return run([*command, "--cluster-role=run", "--jobs=1", "."], shard)


def _in_order(client: Any, futures: list[Any]) -> Iterator[bytes]:
    while futures:
        batch, futures[:] = futures[:_RESULTS_AT_ONCE], futures[_RESULTS_AT_ONCE:]
        yield from client.gather(batch)


def _merge(command: Sequence[str], results: Iterable[bytes]) -> bytes:
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        merge = subprocess.Popen([binary(), *command], stdin=subprocess.PIPE, stdout=stdout, stderr=stderr)
        try:
            # If the merge stops reading, its stderr says why.
            with contextlib.suppress(BrokenPipeError), merge.stdin or contextlib.nullcontext() as stdin:
                for result in results:
                    if stdin is not None:
                        stdin.write(result)
            code = merge.wait()
        finally:
            merge.kill()
            merge.wait()
        stdout.seek(0)
        stderr.seek(0)
        return outcome(code, stdout.read(), stderr.read())


def run_on(client: Client, command: Sequence[str], paths: Sequence[str]) -> bytes:
    """What ``rocvet COMMAND PATHS`` would print. The workers must see the same paths."""
    shards = run([*command, "--cluster-role=list", *paths]).splitlines(keepends=True)
    # Not pure: a file can change under the same name, so Dask must not reuse an earlier result.
    futures = client.map(_reduce, shards, command=list(command), pure=False, retries=_RETRIES)
    try:
        return _merge([*command, "--cluster-role=merge", *paths], _in_order(client, futures))
    except RocvetError:
        # Dropping the futures cancels the ranks that have not run yet.
        futures.clear()
        raise
