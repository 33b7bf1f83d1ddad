import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mnemogym
from mnemogym import InputError
from mnemogym.experiments.execution import RunsFailed
from mnemogym.experiments.workers import Inline
from mnemogym.flock import Ecology, Flock, Kind, simulate
from mnemogym.flock.measures import MEASURES
from mnemogym.flock.running import figures, outputs
from mnemogym.flock.running.job import FlockJob
from tests.cli.test_commands import command  # noqa: F401
from tests.flock.birds import TASK

RECIPE = Path(__file__).parents[2] / "runs" / "flock-tradeoff.toml"
SMALL = "Flock(birds=6, years=2)"
OWN = """
from mesa import DataCollector
from mnemogym.flock import Bird, Flock

class Stormy(Flock):
    def __init__(self, storm=0, **kwargs):
        super().__init__(birds=3, years=1, **kwargs)
        self.storm = storm
        self.datacollector = DataCollector(None, {"energy": "energy"}, {Bird: {"born": "born"}})
        self.datacollector.collect(self)

    def spring(self):
        if self.storm:
            raise RuntimeError("<b>gale</b>")

class Brief(Flock):
    def step(self):
        self.running = False
"""


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    """A comparison with another task in it too, and two seeds."""
    folder = tmp_path_factory.mktemp("policies")
    options = {"memories": ["none", "belief"], "seeds": 2, "steps": 4000, "workers": 1}
    mnemogym.compare(envs=["TMaze(length=1)", TASK], out=folder, report=False, **options)
    return folder


@pytest.fixture
def run(policies, in_tmp):
    defaults = {"models": SMALL, "policies": policies, "seeds": 2, "workers": 1, "out": "out"}
    return lambda **options: simulate(**defaults | options)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "draw_all", lambda *_: ())


def test_the_folder_holds_what_the_model_gives_in_python(run, policies):
    table = run(models="Flock(birds=6, years=2, pilfering=sweep(0, 1))", seeds=3)
    flock = Flock(Kind.load(policies), birds=6, years=2, pilfering=1, rng=0)
    flock.run_model()
    rows = table[(table["model.pilfering"] == 1) & (table["seed"] == 0)].set_index("memory")
    pd.testing.assert_frame_equal(rows[list(MEASURES)], flock.summary()[list(MEASURES)])

    home, collector = Path("out", "runs", rows["run"].iloc[0]), flock.datacollector
    steps = pd.read_csv(home / "steps.csv", index_col="step")
    pd.testing.assert_frame_equal(steps, collector.get_model_vars_dataframe(), check_names=False)
    for name in ("years", "deaths"):
        assert (home / f"{name}.csv").read_text() == collector.get_table_dataframe(name).to_csv(
            index=False, lineterminator="\n"
        )
    assert len(pd.read_csv("out/results.csv")) == 2 * 3 * 2
    assert len(pd.read_csv("out/tables/years.csv")) == 2 * 3 * 2 * 2

    returns = table[(table["model.pilfering"] == 1) & (table["memory"] == "belief")]["return"]
    summary = pd.read_csv("out/tables/summary.csv").query("measure == 'return'").iloc[-1]
    low, high = stats.t.interval(0.95, 2, returns.mean(), stats.sem(returns))
    assert [summary["low"], summary["high"]] == pytest.approx([low, high])
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert f"{returns.mean():.2f} ± {(high - low) / 2:.2f}" in page
    for name in ("population", "sweep-model-pilfering"):
        assert f'<figure id="{name}"><svg' in page
        assert Path("out", "figures", f"{name}.pdf").exists()


@pytest.mark.usefixtures("no_figures")
def test_seeds_use_their_own_policies_and_then_take_turns(run):
    names = run(seeds=3, memories=["belief"])["run"]
    records = [json.loads(Path("out", "runs", name, "run.json").read_text()) for name in names]
    first, second, third = (record["settings"]["kinds"] for record in records)
    assert list(first) == ["belief"]
    assert first == third != second


@pytest.mark.usefixtures("no_figures")
def test_policies_that_were_trained_differently_are_never_pooled(run):
    run()
    assert "by ppo for 4,000 steps" in Path("out/report.html").read_text(encoding="utf-8")
    options = {"memories": ["none", "belief"], "seeds": 1, "workers": 1, "report": False}
    mnemogym.compare(envs=[TASK], steps=1, out="brief", **options)
    with pytest.raises(InputError, match=r"another experiment.*4,000 steps.*for 1 step"):
        run(policies="brief", first_seed=2)
    assert set(run(policies="brief", first_seed=2, replace=True)["seed"]) == {2, 3}


@pytest.mark.usefixtures("no_figures")
def test_an_interrupted_command_goes_on_to_the_same_results(run, monkeypatch):
    whole, execute, done = run(out="whole"), FlockJob.execute, []

    def interrupted(job, channel):
        done.append(job.seed)
        if done == [0, 1]:
            raise KeyboardInterrupt
        return execute(job, channel)

    monkeypatch.setattr(FlockJob, "execute", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    pd.testing.assert_frame_equal(run(), whole)
    assert done == [0, 1, 1]
    with pytest.raises(InputError, match="holds another experiment"):
        run(memories=["none"])


@pytest.mark.usefixtures("no_figures")
def test_a_users_subclass_runs_and_its_failures_are_reported(run, in_tmp):
    (in_tmp / "weather.py").write_text(OWN)
    with pytest.raises(RunsFailed, match="1 of 2 runs failed") as failed:
        run(models="weather:Stormy(storm=sweep(0, 1))", seeds=1)
    table = failed.value.table
    assert table["error"].notna().tolist() == [False, False, True, True]
    assert "energy" in pd.read_csv(Path("out", "runs", table["run"][0], "agents.csv"))
    assert "born" in pd.read_csv(Path("out", "runs", table["run"][0], "agents-Bird.csv"))
    assert "&lt;b&gt;gale" in Path("out/report.html").read_text(encoding="utf-8")
    code = json.loads(Path("out/experiment.json").read_text())["runs"][table["run"][0]]["code"]
    assert {"weather", "mnemogym.flock.model", "mnemogym.memories.belief"} <= set(code["modules"])


def test_flocks_that_die_out_or_stop_early_are_reported(run, in_tmp):
    (in_tmp / "weather.py").write_text(OWN)
    table = run(models=["Flock(birds=2, years=5, metabolism=9)", "weather:Brief"], seeds=1)
    np.testing.assert_array_equal(table["survival"], [0, 0, np.nan, np.nan])
    assert table["share"].tolist() == [0, 0, 0.5, 0.5]
    assert table["accuracy"].isna().all()


def test_a_seed_with_no_accuracy_is_left_out_of_that_mean():
    same = {"model": "Flock", "task": TASK, "memory": "kv", "error": None}
    (cell,) = outputs.cells(pd.DataFrame({"accuracy": [0.2, np.nan, 0.4], **same}))
    assert cell.text("accuracy") == f"0.30 ± {0.1 * stats.t.ppf(0.975, 1):.2f}"


@pytest.mark.usefixtures("no_figures")
def test_the_command_trains_on_the_spot_and_only_once(command, in_tmp):  # noqa: F811
    tasks = "CacheRetrieval(sites=4, caches=2, delay=sweep(1, 2))"
    (in_tmp / "mine.toml").write_text(
        f"tasks = '{tasks}'\nmemories = 'stack(k=sweep(1, 2))'\nsteps = 1"
    )
    flags = ["flock", "mine.toml", "--model", SMALL, "--seeds", "1", "--workers", "1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mnemogym.experiments.workers.Processes", lambda _: Inline())
        status, out, err = command(*flags)
        assert (status, err.count("] CacheRetrieval"), err.count("] Flock")) == (0, 4, 2)
        assert command(*flags) == (0, out, "")
    assert {"stack(k=1)", "stack(k=2)", *MEASURES} <= set(out.split())
    assert pd.read_csv("mine/results.csv")["task.delay"].tolist() == [1, 1, 2, 2]
    with pytest.raises(InputError, match="a flock has one task"):
        Kind.load("mine/policies")


def test_the_help_names_every_option_of_the_model_and_imports_no_mesa(python):
    script = "import sys; from mnemogym.cli import app\n"
    script += "app(['flock', '--help'], standalone_mode=False)\n"
    printed = python("-c", script + "assert not {'mesa', 'torch'} & set(sys.modules)")
    assert all(name in printed for name in Ecology.model_fields)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "Flok"}, "Did you mean 'Flock'"),
        ({"models": "Flock(winter=sweep(1, -1))"}, "winter=-1 is not valid"),
        ({"models": "Flock(rng=1)"}, "leave out rng"),
        ({"models": "pathlib:Path"}, "not a subclass"),
        ({"models": ["Flock", "Flock()"]}, "given twice"),
        ({"models": Flock}, "as specs"),
        ({"seeds": 10**6}, "the limit is 100,000"),
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"steps": 5}, "already trained"),
        ({"memories": ["kv"]}, "Choices: none, belief"),
        ({"tasks": "CacheRetrieval"}, "Unknown task in"),
        ({"policies": "nowhere"}, "not a run folder"),
        ({"policies": None, "tasks": "TMaze"}, "needs the task CacheRetrieval"),
        ({"policies": None, "memories": ["kv", "kv"]}, "Two kinds"),
        ({"policies": None, "agent": "td"}, "learns only values"),
        ({"policies": None, "agent": "ppo(seed=1)"}, "is set for the run"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(run, in_tmp, options, message):
    with pytest.raises(InputError, match=message):
        run(**options)
    assert not list(in_tmp.iterdir())


def test_a_folders_own_memory_is_imported_only_on_trust(run, policies, in_tmp):
    shutil.copytree(policies, "copy")
    for file in Path("copy").glob("runs/Cache*none*/agent.safetensors"):
        file.write_bytes(file.read_bytes().replace(b'\\"none\\"', b'\\"ab:C\\"'))
    with pytest.raises(InputError, match="--trust"):
        run(policies="copy")


@pytest.mark.slow
def test_workers_give_the_same_results_as_one_process(run):
    pd.testing.assert_frame_equal(run(workers=2), run(out="alone"))


@pytest.mark.slow
def test_episodic_memory_pays_by_default_and_less_with_thieves_and_costs(in_tmp):
    table = simulate(seeds=3, workers=1).query("memory == 'kv'")
    assert (
        stats.t.interval(0.95, 2, table["advantage"].mean(), stats.sem(table["advantage"]))[0] > 1
    )
    assert table["share"].min() > 0.8

    swept = simulate(RECIPE, policies="runs/flock/policies", seeds=3, workers=1, out="swept")
    advantage = swept.query("memory == 'kv'").pivot_table(
        "advantage", "model.pilfering", "model.memory_cost"
    )
    assert all((np.diff(advantage.mean(axis=axis)) < 0).all() for axis in (0, 1))
    assert advantage.iloc[-1, -1] < 0
