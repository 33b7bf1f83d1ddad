import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import mnemogym
from mnemogym.experiments import exports
from mnemogym.experiments.findings import Findings, median_time
from mnemogym.experiments.folder import Folder, results_table
from mnemogym.experiments.report.sweeps import draw, find_sweeps
from mnemogym.experiments.summary import cells
from mnemogym.memories.stack import Stack

HOSTILE = "=1+1 <script>alert(1)</script> $x_1$ 100% ../é"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    envs, memories = ["TMaze(length=1)", "CartPole-v1"], ["none", "vae(size=sweep(4, 2))"]
    mnemogym.compare(
        envs=envs,
        memories=memories,
        eval_envs="TMaze(length=sweep(2, 5))",
        seeds=2,
        steps=5000,
        workers=1,
        out=out,
    )
    return Folder(out)


def test_the_report_states_scores_costs_and_settings(folder):
    page = (folder.path / "report.html").read_text(encoding="utf-8")
    table = results_table(folder.records())
    one, other = table["score"][2:4]
    assert f"{(one + other) / 2:z.2f} ± {12.7062 * abs(one - other) / 2:.2f}" in page
    assert f"{table['parameters'][2]:,}" in page
    for text in ("steps=5,000", "lr=0.006", "horizon", " optimal", " memoryless", "Grey cells"):
        assert text in page
    assert "<script" not in page


def test_a_cell_shows_no_interval_for_one_seed_and_flags_bounds_and_failures(folder):
    table = results_table(folder.records())[:2].assign(score=0.5)
    assert cells(table[:1])[0].headline == "0.50"
    assert cells(table.assign(exact=False))[0].headline == "0.50 ± 0.00†"
    assert cells(table.assign(error=[None, "Boom"]))[0].headline == "0.50 (1 failed)"


def test_a_value_error_is_shown_in_place_of_a_score(folder):
    table = results_table(folder.records())[:1].assign(score=None, value_error=0.125)
    assert cells(table)[0].headline == "value error 0.125"


@pytest.mark.parametrize(("unit", "level"), [(1e-8, 1), (1e-3, 0)])
def test_a_lead_that_is_only_rounding_does_not_count(folder, unit, level):
    findings = Findings(folder)
    errors = {"return": 1.0, "value_error": unit * np.array([2, 2, 5, 5])}
    findings.table = findings.table[:4].assign(**errors)
    ((best, rest),) = findings.leaders
    assert (best.contender, len(rest)) == ("none", level)


def test_seeds_that_never_reach_a_good_score_count_as_the_slowest(folder):
    table = results_table(folder.records()).iloc[[0, 0, 0]]
    (most,), (few,) = (
        cells(table.assign(steps_to_90=t)) for t in ([10, None, 30], [10, None, None])
    )
    assert median_time(most, "steps_to_90") == 30
    assert pd.isna(median_time(few, "steps_to_90"))


def test_each_sweep_is_drawn_at_its_values_and_tests_have_a_curve_for_each_seed(folder):
    findings = Findings(folder)
    sizes, bits, lengths = sweeps = find_sweeps(findings)
    assert [sweep.name for sweep in sweeps] == ["sweep-memory-size", "capacity", "transfer-length"]
    vae = findings.table.query("env == 'TMaze(length=1)'").groupby("memory.size")
    for sweep, x in ((sizes, [2, 4]), (bits, vae["rate_bits"].mean())):
        expected = sorted(zip(x, vae["score"].mean(), strict=True))
        assert draw(sweep).axes[0].lines[0].get_xydata() == pytest.approx(np.array(expected))
    mean, *seeds = draw(lengths).axes[0].lines[:3]
    tests = findings.transfers.query("memory == 'none'").pivot_table(
        "score", "seed", "eval_env.length"
    )
    assert [list(line.get_ydata()) for line in seeds] == tests.to_numpy().tolist()
    assert list(mean.get_xdata()) == [2, 5]


def test_the_report_is_rebuilt_the_same_with_all_its_exports(folder, tmp_path):
    shutil.copytree(folder.path / "runs", tmp_path / "runs")
    shutil.copy(folder.path / "experiment.json", tmp_path)
    mnemogym.report(tmp_path)
    made = [path.relative_to(tmp_path) for path in tmp_path.glob("[tfr]*/*.*")]
    assert {path.suffix for path in made} == {".csv", ".md", ".tex", ".svg", ".pdf"}
    for name in (*made, "report.html", "results.csv"):
        assert (tmp_path / name).read_bytes() == (folder.path / name).read_bytes(), name
    assert "the seeds cannot tell it from" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_report_counts_the_seeds_of_each_cell(in_tmp):
    for memory, seed in (("none", 0), ("stack", 1), ("stack", 2)):
        mnemogym.train("TMaze(length=1)", memory, seed=seed, steps=1, out="out")
    assert "× 1 to 2 seeds" in mnemogym.report("out").read_text(encoding="utf-8")


def test_users_text_stays_text(in_tmp):
    memory = type(HOSTILE, (Stack,), {})
    table = mnemogym.compare(envs="TMaze", memories=memory, seeds=1, steps=1, out="out")
    assert [path.name for path in in_tmp.iterdir()] == ["out"]
    assert re.fullmatch(r"[\w-]+", table["run"][0], re.ASCII)
    for path in in_tmp.rglob("*.csv"):
        assert set(pd.read_csv(path)["memory"]) == {f"'{HOSTILE}"}
    for name in ("report.html", "figures/scores.svg", "tables/scores.md"):
        assert "<script" not in (in_tmp / "out" / name).read_text(encoding="utf-8")
    page = (in_tmp / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $x_1$ 100% ../é" in page


def test_latex_and_markdown_escape_what_they_would_read():
    table = exports.Table(["a_b", "5%"], [["[x] <\\é> |\n$", "1 ± 2"]])
    assert exports.latex(table).splitlines()[2:5] == [
        r"a\_b & 5\% \\",
        r"\midrule",
        r"{[}x] \textless{}\textbackslash{}é\textgreater{} \textbar{} \$ & 1 $\pm$ 2 \\",
    ]
    assert exports.markdown(table).splitlines()[2] == r"| \[x\] &lt;\\é&gt; \| \$ | 1 ± 2 |"


@pytest.mark.slow
def test_the_report_of_a_thousand_runs_stays_small(folder, tmp_path):
    manifest, record = folder.manifest(), next(iter(folder.records().values()))
    entry, big = next(iter(manifest["runs"].values())), Folder(tmp_path)
    points = np.arange(60.0).tolist()
    manifest["runs"] = {}
    for index in range(1000):
        settings = entry["settings"] | {"env": f"env {index // 25}", "memory": f"m {index % 25}"}
        manifest["runs"][str(index)] = entry | {"settings": settings}
        curve = {"steps": points, "seconds": points, "return": np.sin(points).tolist()}
        big.run_path(str(index)).mkdir(parents=True)
        (big.run_path(str(index)) / "run.json").write_text(
            json.dumps(record | {"settings": settings, "curve": curve})
        )
    big.write(tmp_path / "experiment.json", manifest)
    page = mnemogym.report(tmp_path).read_text(encoding="utf-8")
    assert len(page) < 2_000_000
    assert "the first 18 of 40 panels and the first 16 of 25 lines" in page
    assert len(pd.read_csv(tmp_path / "tables/summary.csv")) == 1000


@pytest.mark.slow
def test_the_page_opens_in_a_browser_and_fetches_nothing(folder, browser):
    browser.get((folder.path / "report.html").as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert len(browser.find_elements("css selector", "figure svg")) == 6
    assert len(browser.find_elements("css selector", "#results tbody tr")) == 6
