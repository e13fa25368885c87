import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_runs_the_benchmark_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet", "install", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True)
    shutil.rmtree(source)
    assert not (site / "agents").exists()  # that name belongs to another package

    # -S leaves out the editable install's hook, so only the wheel's files can be imported.
    paths = [str(site), sysconfig.get_path("purelib")]
    code = f"import sys; sys.path += {paths}; from hiddenrule_agents.cli import main; main()"
    command = [sys.executable, "-S", "-c", code, "benchmark", "--episodes=20", "--out=results"]
    assert "bayes" in subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "Leaderboard" in (tmp_path / "results" / "report.html").read_text("utf-8")
