"""Fuzzes real crates from an empty corpus, and counts how many of their own regions are covered.

By default each fuzzer gets five runs of ten minutes on each crate. All times are the CPU time of
the fuzzer's process. Each finished run is added to `--record`, and a run that is there is not
repeated, so the 7.5 CPU-hours can be spent in parts. It needs Linux, cargo-fuzz, npm, the
packages of ../requirements.txt, and llvm-profdata and llvm-cov of Rust's LLVM.
"""

import argparse
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grammars

HERE = Path(__file__).parent.resolve()
TARGET = HERE / "target"
CHECKPOINTS = [1, 3, 10, 20, 40, 60, 120, 300, 600]
REPORTED_SECONDS = [60, 600]
NAMES = {
    "mix": "Maskwright",
    "valid": "Maskwright, valid only",
    "plain": "Plain libFuzzer",
    "nautilus": "Nautilus",
}
Run = dict[str, Any]


def rustc(query: str) -> str:
    return subprocess.check_output(["rustc", "--print", query], text=True).strip()


def build(program: str, fuzzers: list[str]) -> None:
    """Builds the fuzzers with the manual's flags, and a replayer that counts regions."""
    (TARGET / "fuzzers").mkdir(parents=True, exist_ok=True)
    wrapper = {
        "RUSTC_WRAPPER": str(HERE / "uninstrumented"),
        "UNINSTRUMENTED": "maskwright nautilus",
        # Without this, plain libFuzzer could not learn a keyword from a comparison of strings.
        "RUSTFLAGS": "-Cllvm-args=-force-attribute=memcmp:nobuiltin",
    }
    for fuzzer in fuzzers:
        flags = ["--fuzz-dir", ".", "--sanitizer", "none", "--features", program, fuzzer]
        subprocess.run(
            ["cargo", "fuzz", "build", *flags], cwd=HERE, env=os.environ | wrapper, check=True
        )
        shutil.copy(TARGET / rustc("host-tuple") / "release" / fuzzer, binary(program, fuzzer))
    flags = ["--no-default-features", "--features", program, "--target-dir", "target/covered"]
    covered = {"RUSTFLAGS": "-Cinstrument-coverage -Cdebuginfo=0", "LLVM_PROFILE_FILE": os.devnull}
    subprocess.run(["cargo", "build", *flags], cwd=HERE, env=os.environ | covered, check=True)
    shutil.copy(TARGET / "covered/debug/replay", binary(program, "replay"))


def binary(program: str, name: str) -> Path:
    return TARGET / "fuzzers" / f"{program}-{name}"


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """It can be read until the process has been waited for."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(command: list[str], grammar: Path, seed: int, times: list[int], folder: Path) -> None:
    """Saves the new files of the corpus at each time. A fuzzer that dies is started again."""
    corpus, findings, seen = folder / "corpus", folder / "findings", set[str]()
    corpus.mkdir(parents=True)
    findings.mkdir()
    env = os.environ | {"GRAMMAR": str(grammar), "FINDINGS": str(findings)}
    flags = ["-print_final_stats=1", "-timeout=10", "-reload=0", f"-artifact_prefix={findings}/"]
    pending, spent = list(times), 0.0
    while pending:
        with (folder / f"{seed}.log").open("w") as log:
            arguments = [*command, *flags, f"-seed={seed}", str(corpus)]
            process = subprocess.Popen(arguments, env=env, stdout=log, stderr=log)
        while pending and not os.waitid(
            os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT
        ):
            time.sleep(0.05)
            if spent + cpu_seconds(process) >= pending[0]:
                process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                new = folder / f"by-{pending.pop(0)}"
                new.mkdir()
                for name in {file.name for file in corpus.iterdir()} - seen:
                    (new / name).hardlink_to(corpus / name)
                    seen.add(name)
                if not pending:
                    process.send_signal(signal.SIGTERM)
                process.send_signal(signal.SIGCONT)
        spent += cpu_seconds(process)
        process.wait()
        if pending and not any(corpus.iterdir()):
            raise RuntimeError(f"the fuzzer does not start: see {folder}/{seed}.log")
        seed += 1000


def regions(program: str, inputs: Path, profile: Path) -> tuple[int, int]:
    """Adds a folder of inputs to a profile. Gives the crate's covered regions, and all of them."""
    replay, raw = binary(program, "replay"), profile.with_suffix(".profraw")
    subprocess.run([replay, inputs], env=os.environ | {"LLVM_PROFILE_FILE": str(raw)}, check=True)
    earlier = [profile] if profile.exists() else []
    subprocess.run(["llvm-profdata", "merge", "-sparse", raw, *earlier, "-o", profile], check=True)
    export = ["llvm-cov", "export", "-summary-only", "-instr-profile", str(profile), str(replay)]
    own = "/examples/fuzzing/src/" if program == "shop" else rf"/{program}-[\d.]+/src/"
    files = json.loads(subprocess.check_output(export))["data"][0]["files"]
    counts = [file["summary"]["regions"] for file in files if re.search(own, file["filename"])]
    return sum(it["covered"] for it in counts), sum(it["count"] for it in counts)


def measure(program: str, fuzzer: str, grammar: Path, seed: int, seconds: int, out: Path) -> Run:
    folder = out / f"{program}-{fuzzer}-{seconds}s-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    times = [*(at for at in CHECKPOINTS if at < seconds), seconds]
    fuzz([str(binary(program, fuzzer))], grammar, seed, times, folder)
    covered = {at: regions(program, folder / f"by-{at}", folder / "profile") for at in times}
    logs = [log.read_text(errors="replace") for log in folder.glob("*.log")]
    counts = [re.findall(r"number_of_executed_units: (\d+)", log) for log in logs]
    return {
        "program": program,
        "fuzzer": fuzzer,
        "seed": seed,
        "seconds": seconds,
        "regions": {at: count for at, (count, _) in covered.items()},
        "all_regions": covered[seconds][1],
        "rate": round(sum(int(it[-1]) for it in counts if it) / seconds),
        "restarts": len(logs) - 1,
        "findings": sorted(file.name for file in (folder / "findings").iterdir()),
    }


def recorded(record: Path) -> dict[tuple[str, str, int], Run]:
    """The longest run of each program, fuzzer and seed."""
    lines = record.read_text().splitlines() if record.exists() else []
    runs = sorted(map(json.loads, filter(str.strip, lines)), key=lambda run: run["seconds"])
    return {(run["program"], run["fuzzer"], run["seed"]): run for run in runs}


def coverage(runs: list[Run]) -> dict[int, list[int]]:
    """For each time, the regions of the runs that have reached it."""
    times = sorted({int(at) for run in runs for at in run["regions"]})
    return {
        at: [run["regions"][str(at)] for run in runs if str(at) in run["regions"]] for at in times
    }


def grouped(runs: list[Run], key: str) -> dict[str, list[Run]]:
    names = dict.fromkeys(run[key] for run in runs)
    return {name: [run for run in runs if run[key] == name] for name in names}


def report(runs: list[Run]) -> None:
    for program, of_program in grouped(runs, "program").items():
        print(
            f"{program}, {of_program[0]['all_regions']:,} regions: median (least to most in runs)"
        )
        for fuzzer, alike in grouped(of_program, "fuzzer").items():
            cells = [f"{statistics.median(run['rate'] for run in alike):,.0f} inputs a second"]
            for at, counts in (covered := coverage(alike)).items():
                if at in [*REPORTED_SECONDS, max(covered)]:
                    spread = f"{min(counts):,} to {max(counts):,} in {len(counts)}"
                    cells.append(f"{at} s: {statistics.median(counts):,.0f} ({spread})")
            cells.append(f"{sum(run['restarts'] for run in alike)} restarts")
            findings = sorted({name for run in alike for name in run["findings"]})
            print(f"  {NAMES[fuzzer]}:", "; ".join(cells + findings))


def plot(runs: list[Run], file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    programs = grouped(runs, "program")
    figure = Figure(figsize=(3.6 * len(programs), 3.2), layout="constrained")
    for index, (program, of_program) in enumerate(programs.items()):
        axes = figure.add_subplot(1, len(programs), index + 1)
        for fuzzer, alike in grouped(of_program, "fuzzer").items():
            times, counts = zip(*coverage(alike).items(), strict=True)
            axes.plot(times, [*map(statistics.median, counts)], ".-", label=NAMES[fuzzer])
            axes.fill_between(times, [*map(min, counts)], [*map(max, counts)], alpha=0.2)
        axes.set(title=program, xlabel="CPU seconds", ylabel="regions covered" * (index == 0))
        axes.set(xscale="log", ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)


def main() -> None:
    crates = ["sqlparser", "geojson", "pddl"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=[*crates, "shop"], default=crates)
    parser.add_argument("--fuzzers", nargs="+", choices=NAMES, default=["mix", "plain", "nautilus"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=1, help="runs at the same time")
    parser.add_argument("--out", type=Path, default=TARGET / "runs", help="for corpora and logs")
    parser.add_argument("--record", type=Path, default=TARGET / "runs.jsonl")
    parser.add_argument("--plot", type=Path, help="a file for the plot of coverage over time")
    parser.add_argument("--no-build", action="store_true", help="use the programs as last built")
    flags = parser.parse_args()
    if "shop" in flags.programs and "nautilus" in flags.fuzzers:
        parser.error("the shop's schema has no translation for Nautilus: name other --fuzzers")
    flags.record.parent.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = f"{rustc('target-libdir')}/../bin:{os.environ['PATH']}"

    wanted = [
        (program, fuzzer, seed)
        for seed in range(1, flags.runs + 1)
        for program in flags.programs
        for fuzzer in flags.fuzzers
    ]
    done = recorded(flags.record)
    missing = [key for key in wanted if key not in done or done[key]["seconds"] < flags.seconds]

    files = {}
    for program in dict.fromkeys(program for program, _, _ in missing):
        if not flags.no_build:
            build(program, flags.fuzzers)
        grammar = grammars.fetch(program, TARGET / "grammars")
        for fuzzer in flags.fuzzers:
            is_theirs = fuzzer == "nautilus"
            files[program, fuzzer] = grammars.for_nautilus(grammar) if is_theirs else grammar

    def add_run(program: str, fuzzer: str, seed: int) -> None:
        grammar, out = files[program, fuzzer], flags.out.resolve()
        run = measure(program, fuzzer, grammar, seed, flags.seconds, out)
        with flags.record.open("a") as record:
            record.write(json.dumps(run) + "\n")

    with ThreadPoolExecutor(flags.jobs) as pool:
        list(pool.map(lambda key: add_run(*key), missing))
    runs = [*map(recorded(flags.record).__getitem__, wanted)]
    report(runs)
    if flags.plot:
        plot(runs, flags.plot)


if __name__ == "__main__":
    main()
