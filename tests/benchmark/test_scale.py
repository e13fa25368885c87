"""Real processes, and a real Dask scheduler on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import pytest
from policies import Dies, Follow, Watched

from hiddenrule_agents.benchmark import AgentFailed, benchmark, load_results
from hiddenrule_env import Task

SHORT = Task(horizon=20)
TESTS = str(Path(__file__).parents[1])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def starts(folder, rule):
    file = folder / f"started-{rule}"
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def test_workers_give_the_same_numbers_and_outlive_a_policy_that_kills_its_process():
    class Local(Follow):
        pass

    agents = {"soft": "delta+softmax", "local": Local(), "seeds": ["wsls+luce", "bayes+luce"]}
    with pytest.warns(AgentFailed, match="dies failed.*process died"):
        results = benchmark({"dies": Dies(), **agents}, SHORT, episodes=300, workers=2)
    assert results.rows[:-1] == benchmark(agents, SHORT, episodes=300).rows


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_where_it_was(tmp_path, stop):
    agents = [f"policies:Watched:rule={rule}" for rule in (0, 3)]
    command = [Path(sys.executable).with_name("hiddenrule"), "benchmark", "--out", "out"]
    command += ["--horizon=20", "--episodes=100", *(f"--agent={agent}" for agent in agents)]
    place = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": TESTS}}
    (tmp_path / "hold").touch()
    with subprocess.Popen(command, stderr=subprocess.PIPE, **place) as run:
        wait_for(lambda: starts(tmp_path, 3))
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate()[1]
    assert load_results(tmp_path / "out").failures == [
        f"{agents[1]} failed on {SHORT}: it has not finished"
    ]

    (tmp_path / "hold").unlink()
    subprocess.run([*command, "--reuse"], check=True, capture_output=True, **place)
    assert (len(starts(tmp_path, 0)), len(starts(tmp_path, 3))) == (1, 2)
    fresh = benchmark(["fixed:rule=0", "fixed:rule=3"], SHORT, episodes=100)
    resumed = load_results(tmp_path / "out")
    assert [row["accuracy"] for row in resumed.rows] == [row["accuracy"] for row in fresh.rows]


def test_a_cluster_gives_the_same_numbers_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    agents = {"held": Watched(3, str(tmp_path)), "soft": "delta+softmax"}
    agents["trained"] = "train:recurrent:steps=5000+softmax"
    settings = {"episodes": 300, "train_seeds": 2}
    (tmp_path / "hold").touch()
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host=127.0.0.1"]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard"]
        environment = {**os.environ, "PYTHONPATH": TESTS}
        workers = [subprocess.Popen(command, env=environment) for _ in range(2)]
        try:
            wait_for(lambda: len(cluster.scheduler.workers) == 2)
            with ThreadPoolExecutor(1) as thread:
                run = thread.submit(benchmark, agents, SHORT, cluster=address, **settings)
                wait_for(lambda: starts(tmp_path, 3))
                {worker.pid: worker for worker in workers}[starts(tmp_path, 3)[0]].kill()
                (tmp_path / "hold").unlink()
                results = run.result(120)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert len(set(starts(tmp_path, 3))) == 2
    assert results.rows == benchmark(agents, SHORT, **settings).rows
    assert {row["agent"]: row["seeds"] for row in results.rows}["trained"] == 2


def test_a_lost_scheduler_is_one_line_with_the_way_to_resume(tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        command = [Path(sys.executable).with_name("hiddenrule"), "benchmark", "--agent=wsls"]
        command += ["--out", tmp_path, "--cluster", cluster.scheduler_address]
        run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        wait_for(lambda: cluster.scheduler.tasks)
    try:
        (line,) = run.communicate(timeout=60)[1].splitlines()
    finally:
        run.kill()
    assert run.returncode == 1
    assert "lost the Dask scheduler" in line
    assert "same command resumes" in line


def test_an_sb3_zip_is_known_by_its_content_and_its_normalizers(tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from hiddenrule_agents.sb3 import HiddenRuleVecEnv

    env = VecNormalize(HiddenRuleVecEnv(4, history=1, horizon=20))
    PPO("MlpPolicy", env, n_steps=16, seed=0).learn(64).save(tmp_path / "model.zip")
    env.save(statistics := tmp_path / "stats.pkl")
    agents = {"ppo": f"sb3:{tmp_path / 'model.zip'}:normalizer={statistics}"}
    runs = [benchmark(agents, SHORT, episodes=20, out=tmp_path / "out") for _ in range(2)]
    assert [run.reused for run in runs] == [0, 3]
    assert runs[1].notes == ["ppo observes points, history=1, normalized."]
    env.obs_rms.mean += 1
    env.save(statistics)
    with pytest.raises(ValueError, match="the agent 'ppo'"):
        benchmark(agents, SHORT, episodes=20, out=tmp_path / "out")


def test_a_users_sb3_model_runs_on_workers_and_resumes(tmp_path):
    from stable_baselines3 import DQN
    from stable_baselines3.common.vec_env import VecNormalize

    from hiddenrule_agents.sb3 import HiddenRuleVecEnv, SB3Policy

    def run(**settings):
        env = VecNormalize(HiddenRuleVecEnv(8, history=1, horizon=20))
        model = DQN("MlpPolicy", env, seed=0, tensorboard_log=tmp_path / "log").learn(400)
        policy = SB3Policy(model)
        assert len(cloudpickle.dumps(policy)) < 10**6  # its replay buffer is 100 MB
        return benchmark({"dqn": policy}, SHORT, episodes=100, measures=True, **settings).rows

    assert run(workers=2, out=tmp_path / "out") == run(out=tmp_path / "out") == run()
