"""Runs rocvet and each baseline on generated inputs, checks that they agree, and prints the ratios."""

import argparse
import gzip
import math
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from measure import Command, Measurement, in_turn, warm

HERE = Path(__file__).parent
CORPUS = Path(os.environ.get("ROCVET_CORPUS", HERE.parent.parent / "shared" / "corpus"))

DONE_OR_INCONCLUSIVE = (0, 3)

# Each job's statement, its baseline, and how many times as fast as that it should be.
STATEMENTS = [
    ("count with a filter", "SELECT count(*) FROM dispatch WHERE duration_ns > 10000", "duckdb_count", 1.2),
    (
        "`GROUP BY name`",
        "SELECT name, count(*), sum(duration_ns) FROM dispatch GROUP BY name",
        "duckdb_by_name",
        0.5,
    ),
    (
        "dispatches joined to their calls",
        "SELECT count(*), sum(d.start_ns - c.end_ns) "
        "FROM dispatch d JOIN call c USING (process_id, correlation_id)",
        "duckdb_join",
        1.5,
    ),
]


@dataclass(frozen=True)
class Line:
    job: str
    ours: Measurement
    against: str
    result: str
    target: str
    met: bool


def agree(job: str, same: bool) -> None:
    if not same:
        raise SystemExit(f"{job}: rocvet and the baseline give different answers")


def faster(job: str, ours: Measurement, name: str, theirs: Measurement, times: float, mib: float = 0) -> Line:
    ratio = theirs.seconds / ours.seconds
    target = f"{times}×" + (f", {mib} MiB" if mib else "")
    met = ratio >= times and (not mib or ours.mebibytes <= mib)
    against = f"{name}: {theirs.seconds:.2f} s, {theirs.mebibytes:.0f} MiB"
    return Line(job, ours, against, f"{ratio:.2f}× the speed", target, met)


def within(job: str, ours: Measurement, name: str, other: Measurement, times: float) -> Line:
    ratio, against = ours.seconds / other.seconds, f"{name}: {other.seconds:.2f} s"
    return Line(job, ours, against, f"{ratio:.1f}× the time", f"at most {times}×", ratio <= times)


def cost(job: str, ours: Measurement, count: int, noun: str) -> Line:
    """A figure without a target."""
    return Line(job, ours, "", f"{ours.mebibytes * 2**20 / count:.0f} bytes a {noun}", "", True)


@dataclass(frozen=True)
class Bench:
    binaries: Path
    data: Path
    scale: float
    rounds: int

    def rocvet(self, *arguments: str | Path) -> Command:
        return [self.binaries / "rocvet", *arguments]

    def rocvet_json(self, *arguments: str | Path) -> Command:
        return self.rocvet(*arguments, "--format", "json")

    def baseline(self, name: str, path: Path) -> Command:
        return [sys.executable, HERE / "baselines.py", name, path]

    def generate(self, workload: str, size_flag: str, size: int, *flags: str, scaled: bool = True) -> Path:
        """The directory of an input, which is written once and then kept."""
        size = int(size * self.scale) if scaled else size
        directory = self.data / "-".join([workload, str(size), *(flag.strip("-") for flag in flags)])
        if not directory.exists():
            partial = self.data / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            synth = self.binaries / "rocvet-synth"
            command: Command = [synth, workload, size_flag, str(size), *flags, "--output", partial]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            partial.rename(directory)
        return warm(directory)

    def edited(self, database: Path, name: str, statement: str) -> Path:
        """A copy that is changed once and then kept. `{s}` in the statement is the suffix of its tables."""
        copy = self.data / f"{database.parent.parent.name}-{name}.db"
        if not copy.exists():
            partial = Path(shutil.copyfile(database, self.data / "partial.db"))
            with closing(sqlite3.connect(partial, isolation_level=None)) as connection:
                (suffix,) = connection.execute(
                    "SELECT value FROM rocpd_metadata WHERE tag = 'uuid'"
                ).fetchone()
                connection.execute(statement.format(s=suffix))
            partial.rename(copy)
        return warm(copy)

    def main_input(self) -> Path:
        return next(self.generate("large", "--dispatches", 5_000_000).rglob("*.db"))

    def summary(self) -> Iterator[Line]:
        path, job = self.main_input(), "`summary --section kernels`"
        ours = self.rocvet_json("summary", path, "--section", "kernels")
        commands = [ours, self.baseline("duckdb_kernels", path), self.baseline("sqlite_kernels", path)]
        rocvet, duckdb, sqlite = in_turn(commands, self.rounds)
        keys = ["name", "calls", "total_ns", "min_ns", "max_ns"]
        rows = sorted([row[key] for key in keys] for row in rocvet.json()["kernels"])
        agree(job, rows == sorted(sqlite.json()) == sorted(row[:5] for row in duckdb.json()))
        yield faster(job, rocvet, "DuckDB", duckdb, 4, 200)
        yield faster(job, rocvet, "SQLite `GROUP BY`", sqlite, 12, 200)

    def gaps(self) -> Iterator[Line]:
        path = self.main_input()
        commands = [self.rocvet_json(name, path) for name in ["gaps", "check", "steps"]]
        commands.append(self.baseline("duckdb_gaps", path))
        # Its kernels come in random order, so `steps` searches all of it and finds none.
        gaps, check, steps, duckdb = in_turn(commands, self.rounds, DONE_OR_INCONCLUSIVE)
        total = gaps.json()["total"]
        agree("gaps", [[total["gap_count"], total["idle_ns"], total["longest_gap_ns"]]] == duckdb.json())
        agree("gaps", total["causes_ns"]["unknown"] == 0)
        yield faster("`gaps`, with causes", gaps, "DuckDB window query", duckdb, 2.2, 350)
        yield faster("`check`", check, "DuckDB window query", duckdb, 1.3, 500)
        yield within("`steps`, finding none", steps, "`gaps`", gaps, 1.5)

    def steps(self) -> Iterator[Line]:
        dispatches, layer = 1_000_000, 64
        path = self.generate("lockstep", "--dispatches", dispatches, "--ranks", "1", "--layer", str(layer))
        steps, gaps = in_turn([self.rocvet_json(name, path) for name in ["steps", "gaps"]], self.rounds)
        agree("steps", steps.json()["kinds"][0]["count"] == int(dispatches * self.scale) // layer)
        yield within("`steps`, a million dispatches in 15,625 steps", steps, "`gaps`", gaps, 1.5)

    def whole_answer(self) -> Iterator[Line]:
        path, page = self.main_input(), self.data / "report.html"
        jobs = [
            ("`explain`", self.rocvet_json("explain", path), 800),
            ("`report`", self.rocvet("report", path, "--output", page), 800),
            ("`diff` with itself", self.rocvet_json("diff", "--base", path, "--new", path), 900),
        ]
        commands = [command for _, command, _ in jobs]
        duckdb, *times = in_turn([self.baseline("duckdb_gaps", path), *commands], self.rounds)
        for (job, _, mib), ours in zip(jobs, times, strict=True):
            yield faster(job, ours, "DuckDB window query", duckdb, 0.5, mib)

    def query(self) -> Iterator[Line]:
        path = self.main_input()
        for job, sql, baseline, times in STATEMENTS:
            commands = [self.rocvet_json("query", path, "--sql", sql), self.baseline(baseline, path)]
            ours, duckdb = in_turn(commands, self.rounds)
            agree(job, sorted(list(row.values()) for row in ours.json()["rows"]) == sorted(duckdb.json()))
            yield faster(f"`query`: {job}", ours, "DuckDB", duckdb, times)

    def named_queries(self) -> Iterator[Line]:
        """DuckDB runs few of them, so each is held against the time of its window query."""
        path = self.main_input()
        (listing,) = in_turn([self.rocvet_json("query", "--list")], 1)
        names = [query["name"] for query in listing.json()["queries"]]
        commands = [self.rocvet("query", path, "--name", name) for name in names]
        duckdb, *times = in_turn([self.baseline("duckdb_gaps", path), *commands], self.rounds)
        for name, ours in zip(names, times, strict=True):
            yield within(f"`query --name {name}`", ours, "DuckDB window query", duckdb, 3)

    def critical_path(self) -> Iterator[Line]:
        path = self.main_input()
        commands = [self.rocvet_json(name, path) for name in ["critical-path", "gaps"]]
        ours, gaps = in_turn(commands, self.rounds)
        parts = sum(part["total_ns"] for part in ours.json()["parts"])
        agree("critical-path", parts == gaps.json()["total"]["span_ns"])
        yield within("`critical-path`", ours, "`gaps`", gaps, 2)

    def counter_sums(self, job: str, path: Path, baseline: str) -> list[Measurement]:
        ours, theirs = in_turn(
            [self.rocvet_json("counters", path), self.baseline(baseline, path)], self.rounds
        )
        sums = {(row["kernel"], row["counter"]): row["sum"] for row in ours.json()["counters"]}
        expected = {(kernel, counter): total for kernel, counter, total in theirs.json()}
        agree(job, sums.keys() == expected.keys() and all(math.isclose(sums[k], expected[k]) for k in sums))
        return [ours, theirs]

    def counters(self) -> Iterator[Line]:
        path = next(self.generate("counters", "--rows", 20_000_000).rglob("*.db"))
        job = "`counters`, 20 million rocpd rows"
        ours, sqlite = self.counter_sums(job, path, "sqlite_counters")
        yield faster(job, ours, "SQLite", sqlite, 15, 500)

    def roofline(self) -> Iterator[Line]:
        """It judges the sums of `counters`, so it should cost little more."""
        path = next(self.generate("counters", "--rows", 20_000_000).rglob("*.db"))
        commands = [self.rocvet_json("roofline", path), self.rocvet_json("counters", path)]
        ours, counters = in_turn(commands, self.rounds, DONE_OR_INCONCLUSIVE)
        job = "`roofline`, 20 million rocpd rows"
        agree(job, sum(row["dispatches"] for row in ours.json()["kernels"]) == counters.json()["dispatches"])
        yield within(job, ours, "`counters`", counters, 1.5)

    def csv(self) -> Iterator[Line]:
        path = next(self.generate("counter-csv", "--bytes", 4_000_000_000).rglob("*counter_collection.csv"))
        job = "`counters`, 4 GB CSV"
        ours, polars = self.counter_sums(job, path, "polars_counters")
        yield faster(job, ours, "polars `scan_csv`", polars, 1, 1024)

    def hotspots(self) -> Iterator[Line]:
        """Ten million samples, against the speed of the counter CSV and the memory of a tenth of them."""
        few, many = (
            next(
                self.generate("pc-samples", "--samples", n, "--unrolled", "500", "--format", "csv").glob(
                    "*pc_*"
                )
            )
            for n in [1_000_000, 10_000_000]
        )
        counters = next(
            self.generate("counter-csv", "--bytes", 4_000_000_000).rglob("*counter_collection.csv")
        )
        commands = [self.rocvet_json("hotspots", path) for path in [few, many]]
        commands += [self.rocvet_json("counters", counters), self.baseline("polars_samples", many)]
        small, ours, counter, polars = in_turn(commands, self.rounds)
        job = "`hotspots`, 10 million samples"
        rows = [[row["instruction"], row["source"], row["weight"]] for row in ours.json()["instructions"]]
        agree(job, sorted(rows) == sorted(polars.json()))
        yield faster(job, ours, "polars `scan_csv`", polars, 1)
        yield within(job, ours, "a tenth of the samples", small, 12)
        speed, pace = many.stat().st_size / ours.seconds, counters.stat().st_size / counter.seconds
        against, ratio = f"`counters`: {pace / 1e9:.2f} GB/s", speed / pace
        yield Line(job, ours, against, f"{ratio:.1f}× the bytes a second", "at least 0.9×", ratio >= 0.9)
        against, ratio = (
            f"a tenth of the samples: {small.mebibytes:.0f} MiB",
            ours.mebibytes / small.mebibytes,
        )
        yield Line(job, ours, against, f"{ratio:.1f}× the memory", "at most 1.5×", ratio <= 1.5)

    def json(self) -> Iterator[Line]:
        packed = next(CORPUS.glob("json/*.json.gz"), None)
        if packed is None:
            print(f"no real JSON capture under {CORPUS}: that job is left out", file=sys.stderr)
            return
        unpacked = self.data / "real_results.json"
        with gzip.open(packed) as source, unpacked.open("wb") as destination:
            shutil.copyfileobj(source, destination)
        for form, path in [("gzipped", packed), ("unpacked", unpacked)]:
            commands = [self.rocvet_json("summary", path), self.baseline("json_load", path)]
            ours, theirs = in_turn(commands, 3 * self.rounds)
            agree(form, ours.json()["dispatches"] == theirs.json())
            yield faster(f"`summary`, real JSON, {form}", ours, "`json.load`", theirs, 3)
        unpacked.unlink()

    def pytorch(self) -> Iterator[Line]:
        generated = next(self.generate("pytorch", "--bytes", 1_000_000_000).glob("*.json"))
        inputs = [("generated 1 GB", generated, self.rounds, 8, 250)]
        real = CORPUS / "pytorch" / "xdit-flux-aiter" / "trace.json.gz"
        if real.exists():
            inputs.append(("real gzipped", real, 3 * self.rounds, 3, 0))
        else:
            print(f"no real PyTorch trace under {CORPUS}: that job is left out", file=sys.stderr)
        for origin, path, rounds, times, mib in inputs:
            commands = [self.rocvet_json("summary", path), self.baseline("pytorch_json_load", path)]
            ours, theirs = in_turn(commands, rounds)
            agree(origin, ours.json()["dispatches"] == theirs.json())
            yield faster(f"`summary`, {origin} PyTorch trace", ours, "`json.load`", theirs, times, mib)

    def ranks(self) -> Iterator[Line]:
        few, many = (self.generate("large", "--dispatches", 40_000, "--ranks", n) for n in ["8", "256"])
        for name in ["summary", "gaps"]:
            commands = [self.rocvet_json(name, path, "--approximate") for path in [few, many]]
            small, large = in_turn(commands, self.rounds, keep_output=False)
            ratio, against = large.mebibytes / small.mebibytes, f"8 ranks: {small.mebibytes:.0f} MiB"
            job = f"`{name} --approximate`, 256 ranks"
            yield Line(job, large, against, f"{ratio:.1f}× the memory", "at most 2×", ratio <= 2)

    def waiting(self) -> Iterator[Line]:
        """Both inputs have as many collectives, and the second has a quarter of the dispatches."""
        full = self.generate("lockstep", "--dispatches", 40_000, "--ranks", "256")
        light = self.generate("lockstep", "--dispatches", 10_000, "--ranks", "256", "--layer", "16")
        commands = [self.rocvet_json(*job) for job in [("ranks", full), ("gaps", full), ("ranks", light)]]
        ranks, gaps, fewer = in_turn(commands, self.rounds)
        job, result = "`ranks`, 256 ranks", ranks.json()
        agree(job, result["straggler"] == 255 and result["wait_ns"] == gaps.json()["total"]["wait_ns"])
        agree(job, len(result["groups"]) == 1 and not any(row["unmatched"] for row in result["ranks"]))
        yield within(job, ranks, "`gaps`", gaps, 2)
        ratio = ranks.mebibytes / fewer.mebibytes
        against = f"a quarter of the dispatches: {fewer.mebibytes:.0f} MiB"
        yield Line(job, ranks, against, f"{ratio:.1f}× the memory", "at most 2×", ratio <= 2)

    def cliffs(self) -> Iterator[Line]:
        """A million dispatches, changed in the ways that could make a command slow."""
        plain = next(self.generate("large", "--dispatches", 1_000_000).rglob("*.db"))
        spread = "UPDATE rocpd_event{s} SET stack_id = stack_id * 1000 + stack_id * 7919 % 997"
        far = self.edited(plain, "far-ids", spread)
        ours, usual = in_turn([self.rocvet_json("gaps", path) for path in [far, plain]], self.rounds)
        agree("far ids", ours.json()["total"] == usual.json()["total"])
        yield within("`gaps`, ids about 1,000 apart", ours, "consecutive ids", usual, 1.5)

        grow = "UPDATE rocpd_kernel_dispatch{s} SET grid_size_x = workgroup_size_x * id"
        paths = [self.edited(plain, "shapes", grow), plain]
        commands = [self.rocvet_json("diff", "--base", path, "--new", path) for path in paths]
        ours, usual = in_turn(commands, self.rounds)
        yield within("`diff`, a shape for each launch", ours, "a shape for each kernel", usual, 2)

        pair = """UPDATE rocpd_event{s} SET stack_id = (stack_id + 1) / 2
                  WHERE id IN (SELECT event_id FROM rocpd_kernel_dispatch{s})"""
        pairs = self.edited(plain, "pairs", pair)
        yield from self.row_for_each("gaps", pairs, "launch", "500,000 launches")
        counters = next(self.generate("counter-csv", "--bytes", 1_000_000_000).rglob("*collection.csv"))
        yield from self.row_for_each("counters", counters, "dispatch", "2.8 million values")

    def row_for_each(self, name: str, path: Path, record: str, size: str) -> Iterator[Line]:
        """A row for each record must take little more memory than the usual few rows."""
        formats = ["table", "json", "csv"]
        commands = [self.rocvet(name, path, "--by", record, "--format", format_) for format_ in formats]
        usual, *results = in_turn([self.rocvet(name, path), *commands], self.rounds, keep_output=False)
        for format_, ours in zip(formats, results, strict=True):
            job, ratio = f"`{name} --by {record}` as {format_}, {size}", ours.mebibytes / usual.mebibytes
            against = f"without `--by`: {usual.seconds:.2f} s, {usual.mebibytes:.0f} MiB"
            yield Line(job, ours, against, f"{ratio:.1f}× the memory", "at most 1.5×", ratio <= 1.5)

    def huge(self) -> Iterator[Line]:
        """Each runs twice. The first run brings its tables into the page cache, which barely holds them."""
        dispatches = int(50_000_000 * self.scale)
        path = next(self.generate("large", "--dispatches", dispatches, scaled=False).rglob("*.db"))
        for words in [["summary", "--section", "kernels"], ["gaps"], ["check"], ["explain"]]:
            _, ours = in_turn([self.rocvet_json(*words, path)] * 2, 1)
            if words[0] == "summary":
                agree("huge", ours.json()["dispatches"] == dispatches)
            yield cost(f"`{' '.join(words)}`, 50 million dispatches", ours, dispatches, "dispatch")

    def commands(self, path: Path, database: Path) -> dict[str, Command]:
        """Every command that reads a capture."""
        out = self.data / "output"
        out.mkdir(exist_ok=True)
        join = "SELECT count(*) FROM dispatch JOIN call USING (process_id, correlation_id)"
        return {
            **{name: self.rocvet(name, path) for name in ["summary", "gaps", "check", "counters"]},
            **{name: self.rocvet(name, path) for name in ["steps", "explain", "roofline"]},
            "critical-path": self.rocvet("critical-path", path, "--what-if", "host=2x"),
            "unified-memory": self.rocvet("unified-memory", path),
            "select": self.rocvet("select", database.parent),
            "query": self.rocvet("query", path, "--sql", join),
            "query --name launch-latency": self.rocvet("query", path, "--name", "launch-latency"),
            "diff": self.rocvet("diff", "--base", path, "--new", path),
            "baseline": self.rocvet("baseline", path, "--output", out / "base.json"),
            "report": self.rocvet("report", path, "--output", out / "report.html"),
            "export --to parquet": self.rocvet("export", path, "--to", "parquet", "--output", out / "tables"),
            "export --to perfetto": self.rocvet(
                "export", path, "--to", "perfetto", "--output", out / "t.json"
            ),
            "scrub": self.rocvet("scrub", database, "--output", out / "scrubbed.db"),
            "validate-rocpd": self.rocvet("validate-rocpd", "-db", database),
        }

    def scaling(self) -> Iterator[Line]:
        def both(workload: str, flag: str, size: int, *flags: str) -> list[dict[str, Command]]:
            paths = [self.generate(workload, flag, rows, *flags) for rows in [size // 10, size]]
            return [self.commands(path, next(path.rglob("*.db"))) for path in paths]

        small, large = both("large", "--dispatches", 500_000, "--marker-depth", "1000")
        counters = both("counters", "--rows", 20_000_000)
        managed = both("managed-memory", "--iterations", 5_000)
        for name, inputs in [("counters", counters), ("roofline", counters), ("unified-memory", managed)]:
            small[name], large[name] = (commands[name] for commands in inputs)
        lockstep = (self.generate("lockstep", "--dispatches", n, "--ranks", "8") for n in [10_000, 100_000])
        small["ranks"], large["ranks"] = (self.rocvet("ranks", path) for path in lockstep)
        for name in small:
            commands = [small[name], large[name]]
            few, many = in_turn(commands, self.rounds, DONE_OR_INCONCLUSIVE, keep_output=False)
            yield within(f"`{name}`", many, "a tenth of the rows", few, 12)

    def small(self) -> Iterator[Line]:
        generated = next(self.generate("large", "--dispatches", 8_500, scaled=False).rglob("*.db"))
        inputs = [
            ("generated", generated),
            *(("real", path) for path in CORPUS.glob("rocpd/llama-r9700/*.db")),
        ]
        for origin, path in inputs:
            commands = self.commands(path, path)
            times = in_turn(list(commands.values()), 3 * self.rounds, (0, 3, 65), keep_output=False)
            for name, ours in zip(commands, times, strict=True):
                yield Line(f"`{name}`, {origin} 3 MB capture", ours, "", "", "50 ms", ours.seconds < 0.05)


JOBS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    job.__name__: job
    for job in [
        Bench.summary,
        Bench.gaps,
        Bench.steps,
        Bench.whole_answer,
        Bench.query,
        Bench.named_queries,
        Bench.critical_path,
        Bench.counters,
        Bench.roofline,
        Bench.csv,
        Bench.hotspots,
        Bench.json,
        Bench.pytorch,
        Bench.ranks,
        Bench.waiting,
        Bench.scaling,
        Bench.small,
        Bench.cliffs,
        Bench.huge,
    ]
}


def print_job(bench: Bench, job: str) -> bool:
    """Whether it met all of its targets."""
    all_met = True
    for line in JOBS[job](bench):
        all_met &= line.met
        ours = f"{line.ours.seconds:.3f} s | {line.ours.mebibytes:.0f} MiB"
        target = line.target + ("" if line.met else " **missed**")
        print(f"| {line.job} | {ours} | {line.against} | {line.result} | {target} |", flush=True)
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--binaries", type=Path, required=True, help="where rocvet and rocvet-synth are")
    parser.add_argument("--data", type=Path, required=True, help="where the inputs are kept (about 40 GB)")
    parser.add_argument("--scale", type=float, default=1, help="shrinks the inputs, for a quick try")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command; the median counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - JOBS.keys():
        parser.error(f"there is no job {', '.join(unknown)}")
    arguments.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.binaries, arguments.data, arguments.scale, arguments.rounds)

    print("| Job | Time | Peak | Against | Result | Target |\n|---|--:|--:|---|---|---|", flush=True)
    all_met = True
    for job in arguments.jobs or JOBS:
        # A child's peak memory starts at its parent's, so no job may inherit what another has loaded.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            all_met &= fresh.submit(print_job, bench, job).result()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
