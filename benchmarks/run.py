"""Run the benchmarks, print their tables, and save them under runs/bench/.

Every script in this folder is a section. Each runs in a process of its own, on one core and with
one thread. Arguments after `--` go to the one section that is named:

    python benchmarks/run.py targets
    python benchmarks/run.py gpu
    python benchmarks/run.py long_memory -- rnn kv
"""

import argparse
import ast
import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

from timing import ONE_THREAD, hardware, pin

HERE = Path(__file__).resolve().parent
NOT_SECTIONS = ("run", "jax_ppo", "tune_recurrent_ppo")
TARGETS = ("reference_workload", "time_to_solve", "start_up")
ON_EVERY_CORE = ("default_comparison", "long_memory", "outside_envs", "gpu")
ONLY_WHEN_NAMED = (*ON_EVERY_CORE, "coverage_of_intervals", "each_study")


def sections():
    """Each section's name and the first paragraph of its docstring, with the targets first."""
    scripts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(HERE.glob("*.py"))}
    return {
        name: " ".join(ast.get_docstring(ast.parse(scripts[name])).split("\n\n")[0].split())
        for name in dict.fromkeys([*TARGETS, *scripts])
        if name not in NOT_SECTIONS and '__name__ == "__main__"' in scripts[name]
    }


def chosen(names):
    """The sections that these names stand for. No names stand for the usual suite."""
    usual = [name for name in sections() if name not in ONLY_WHEN_NAMED]
    groups = (TARGETS if name == "targets" else [name] for name in names)
    return list(dict.fromkeys(name for group in groups for name in group)) or usual


def run_section(name, arguments, settings):
    """Print a section as it runs. Returns its text, and whether it succeeded."""
    lines, started = [], time.perf_counter()

    def say(text):
        lines.append(text)
        print(text, end="", flush=True)

    say(f"## {name}\n\n{sections()[name]}\n\n")
    shared = name in ON_EVERY_CORE
    with subprocess.Popen(
        [sys.executable, "-u", HERE / f"{name}.py", *arguments],
        env=os.environ | settings | {"PYTHONUTF8": "1"} | ({} if shared else ONE_THREAD),
        preexec_fn=None if shared or os.name == "nt" else pin,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        for line in process.stdout:
            say(line)
    outcome = f"FAILED with status {process.returncode} after" if process.returncode else "Took"
    say(f"\n{outcome} {time.perf_counter() - started:.0f} s.\n\n")
    return "".join(lines), not process.returncode


def heading(flags):
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "numba", "numpy"))
    return (
        f"# Benchmarks, {time.strftime('%Y-%m-%d %H:%M')}\n\n{hardware()}, {os.cpu_count()} cores. "
        f"Python {platform.python_version()}, {libraries}. "
        f"Times are {'processor time' if flags.cpu_time else 'by the wall clock'}."
        f"{' A tiny run: its figures mean little.' if flags.tiny else ''}\n\n"
    )


def parser():
    listing = (
        f"  {name}{' (only when named)' * (name in ONLY_WHEN_NAMED)}\n      {summary}"
        for name, summary in sections().items()
    )
    flags = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(["sections:", f"  targets\n      {', '.join(TARGETS)}", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    flags.add_argument("names", nargs="*", metavar="SECTION", help="by default, the usual suite")
    flags.add_argument("--tiny", action="store_true", help="only see that the sections work")
    flags.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    flags.add_argument("--out", type=Path, default=HERE.parent / "runs" / "bench")
    return flags


def main(words):
    ours = words.index("--") if "--" in words else len(words)
    reader, arguments = parser(), words[ours + 1 :]
    flags = reader.parse_args(words[:ours])
    names = chosen(flags.names)
    if unknown := [name for name in names if name not in sections()]:
        reader.error(f"no section is called {unknown[0]}. Use targets, {', '.join(sections())}.")
    if arguments and len(names) > 1:
        reader.error("arguments after -- need exactly one section.")
    settings = {"BENCH_TINY": "1" * flags.tiny, "BENCH_CPU_TIME": "1" * flags.cpu_time}
    flags.out.mkdir(parents=True, exist_ok=True)
    report = flags.out / time.strftime("%Y%m%d-%H%M%S.md")
    text, failed, started = heading(flags), [], time.perf_counter()
    print(text, end="")
    for name in names:
        section, succeeded = run_section(name, arguments, settings)
        text += section
        report.write_text(text, encoding="utf-8")
        failed += [] if succeeded else [name]
    print(f"{(time.perf_counter() - started) / 60:.1f} minutes in all. Saved as {report}")
    return f"Failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
