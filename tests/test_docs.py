"""Every example in the README, docs/, examples/ and the docstrings runs."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import mnemogym
from mnemogym.cli import main
from mnemogym.experiments import comparison, execution
from mnemogym.experiments.workers import open_workers

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
LONG_PAGES = "agents", "experiments", "flock", "inspect", "memories", "studies"
MODULES = [module.name for module in pkgutil.walk_packages(mnemogym.__path__, "mnemogym.")]
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def test_docstring_examples():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


@pytest.fixture
def short_runs(monkeypatch):
    """Examples are checked for running, so each experiment gets one update and few seeds."""
    load = comparison.load_recipe

    def shortened(path, overrides):
        recipe = load(path, overrides)
        return recipe.model_copy(update={"steps": 1, "seeds": 1, "tune_seeds": 1})

    monkeypatch.setattr(comparison, "load_recipe", shortened)
    monkeypatch.setattr(execution, "open_workers", lambda *_: open_workers(1))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem in LONG_PAGES)) for page in PAGES],
    ids=lambda page: str(page.relative_to(ROOT)),
)
@pytest.mark.usefixtures("short_runs")
def test_page(page, in_tmp, monkeypatch):
    """Python blocks and `mnemogym` commands run in order; a block with a title is that file."""
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists()
    (in_tmp / "runs").mkdir()
    for recipe in ROOT.glob("runs/*.toml"):
        (in_tmp / "runs" / recipe.name).write_bytes(recipe.read_bytes())
    for language, title, code in BLOCK.findall(text):
        if title:
            (in_tmp / title).write_text(code, encoding="utf-8")
            importlib.invalidate_caches()
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for line in re.findall(r"^mnemogym .*", code.replace("\\\n", ""), re.MULTILINE):
                monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
                with pytest.raises(SystemExit) as stop:
                    main()
                assert stop.value.code == 0, line


# Stable-Baselines3's example has a test of its own, at full length.
EXAMPLES = {*ROOT.glob("examples/*.py")} - {ROOT / "examples" / "train_with_sb3.py"}


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(EXAMPLES), ids=lambda path: path.name)
@pytest.mark.usefixtures("short_runs", "in_tmp")
def test_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
