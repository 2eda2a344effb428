"""Against a real Dask scheduler and two worker processes, all on 127.0.0.1."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import psutil
import pytest

import bench
from processes import is_running, noted_fits, noted_pids, wait_until
from support import BENCH, FAULTY, by_model, cli, panel, prices, write

distributed = pytest.importorskip("distributed")

DATA = prices(50)
PLUGIN = """
import bench, neighbour
from faulty_plugin import Last

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("mine", Last)]
"""


def start_cluster(workers, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=60,
        **options,
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def cluster(home):
    with chdir(home), start_cluster(2) as started:
        yield started


@pytest.fixture
def address(cluster, home, monkeypatch):
    monkeypatch.chdir(home)
    for log in ("fits", "pids"):
        Path(log).unlink(missing_ok=True)
    cluster.wait_for_workers(2, timeout=60)
    return cluster.scheduler_address


def test_when_blocks_run_on_a_cluster_then_results_and_statuses_match_a_local_run(address):
    class InANotebook:
        def fit(self, history, task):
            pass

        def predict(self, history, task):
            return bench.Forecast(point=history.y[-2:] + task.seed % 7)

    faults = [f"fault({how!r}, rows=45)" for how in ("raise", "segfault", "decline", "nan")]
    models = ["logged(0.05)", "pooled", "ensemble(dice, drift)", InANotebook, *faults]
    data, options = panel(A=DATA, B=prices(50, 1)), {"plugins": FAULTY, "refit": 5, "horizon": 2}
    there = bench.run(models, data, scheduler=address, **options)
    workers, parents = (set(column) for column in list(zip(*noted_fits(), strict=True))[1:])
    assert os.getpid() not in parents
    wait_until(lambda: not any(map(is_running, [*workers, *noted_pids()])), seconds=10)
    assert list(bench.run(models, data, dry_run=True, **options)["to_fit"][:4]) == [0] * 4
    here = bench.run(models, data, no_cache=True, jobs=1, **options)
    assert there.forecasts.equals(here.forecasts)
    assert there.scores.drop(columns="seconds").equals(here.scores.drop(columns="seconds"))


def test_when_a_block_overruns_on_a_cluster_then_it_is_killed_and_the_rest_finish(address):
    run = bench.run("fault('sleep'), drift", DATA, plugins=FAULTY, scheduler=address, timeout=1)
    assert by_model(run)["status"].to_dict() == {
        "naive": "ok",
        "drift": "ok",
        "fault('sleep')": "timeout",
    }
    wait_until(lambda: not any(map(is_running, noted_pids())), seconds=10)


def test_when_the_command_is_killed_then_the_cluster_ends_its_blocks(address):
    arguments = ["run", "--dataset", "ar1", "--models", "fault('sleep')", "--plugin", FAULTY]
    with subprocess.Popen([*BENCH, *arguments, "--scheduler", address]) as process:
        try:
            wait_until(lambda: len(noted_pids()) == 4)
        finally:
            process.kill()
    wait_until(lambda: not any(map(is_running, noted_pids())), seconds=20)


def test_when_a_worker_has_other_source_then_the_run_is_refused_and_keeps_nothing(
    address, tmp_path, monkeypatch
):
    write("neighbour.py", "VALUE = 'there'")  # in the workers' folder, which they search first
    monkeypatch.syspath_prepend(write(tmp_path / "neighbour.py", "VALUE = 'here'").parent)
    monkeypatch.syspath_prepend(tmp_path)
    plugin = write("mine.py", PLUGIN)
    with pytest.raises(bench.InputError, match="has other source of neighbour, so"):
        bench.run("mine", DATA, plugins=plugin, scheduler=address)
    assert bench.run("mine", DATA, plugins=plugin, dry_run=True)["cached"][1] == 0


def test_when_a_worker_has_another_version_of_a_library_in_use_then_the_run_is_refused(
    address, tmp_path, monkeypatch
):
    for name in ("pandas", "lightgbm"):
        write(tmp_path / f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(bench.InputError, match=r"has pandas [\d.]+ in place of 0.1, so"):
        bench.run("naive", DATA, scheduler=address, no_cache=True)


def test_when_a_worker_is_lost_then_its_blocks_run_on_the_other(address):
    options = {"plugins": FAULTY, "refit": 2, "no_cache": True}
    with ThreadPoolExecutor() as threads:
        running = threads.submit(bench.run, "logged(0.4)", DATA, scheduler=address, **options)
        wait_until(lambda: len({parent for *_, parent in noted_fits()}) == 2)
        _, ours, dasks = noted_fits()[-1]
        psutil.Process(dasks).kill()
        there = running.result(timeout=120)
    assert there.forecasts.equals(bench.run("logged(0.4)", DATA, **options).forecasts)
    assert not is_running(ours)


def test_when_a_cluster_has_no_worker_and_then_closes_then_both_are_reported():
    with start_cluster(0) as empty:
        command = [*BENCH, "run", "--models", "naive", "--dataset", "ar1"]
        command += ["--scheduler", empty.scheduler_address]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            wait_until(lambda: empty.scheduler.tasks)
        except AssertionError:
            process.kill()
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert "has no worker yet" in said
    assert "Error: Lost the Dask scheduler" in said
    assert "Traceback" not in said


def make_certificate(folder):
    """One that signs itself, and serves every role."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    cert, key = str(folder / "cert.pem"), str(folder / "key.pem")
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dask"]
    subprocess.run([*command, "-keyout", key, "-out", cert], check=True, capture_output=True)
    return cert, key


def tls_settings(cert, key):
    return {"ca-file": cert, "client.cert": cert, "client.key": key}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def secure(home, certificate):
    cert, key = certificate
    files = {"tls_ca_file": cert}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": cert, f"tls_{role}_key": key}
    security = distributed.Security(require_encryption=True, **files)
    with chdir(home), start_cluster(1, security=security, protocol="tls") as started:
        yield started


def test_when_a_cluster_with_tls_or_its_client_is_given_then_it_is_used_and_left_open(secure, home):
    options = {"plugins": FAULTY, "no_cache": True}
    with distributed.Client(secure, set_as_default=False) as client:
        runs = [bench.run("logged", DATA, scheduler=each, **options) for each in (secure, client)]
        assert client.submit(abs, -1).result() == 1
    assert not noted_fits()  # they were noted in the workers' folder
    here = bench.run("logged", DATA, **options)
    assert all(there.forecasts.equals(here.forecasts) for there in runs)
    assert runs[0].save("out").settings.scheduler is None
    with pytest.raises(bench.InputError, match="client is closed"):
        bench.run("logged", DATA, scheduler=client, **options)


def test_when_dasks_settings_name_the_certificate_then_a_tls_address_works(secure, certificate):
    variables = {
        "DASK_DISTRIBUTED__COMM__TLS__" + name.upper().replace("-", "_").replace(".", "__"): file
        for name, file in tls_settings(*certificate).items()
    }
    arguments = ["ar1", "--models", "drift", "--scheduler", secure.scheduler_address]
    done = cli("run", *arguments, **variables)
    assert secure.scheduler_address.startswith("tls://127.0.0.1:")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("none", "no TLS certificate"), ("other", "certificate verify failed"), ("gone", "No such")],
)
def test_when_the_certificate_is_wrong_then_the_cause_and_the_settings_are_named(
    secure, tmp_path, fault, cause
):
    import dask

    files = make_certificate(tmp_path) if fault == "other" else ("gone.pem", "gone.pem")
    settings = {} if fault == "none" else tls_settings(*files)
    with (
        dask.config.set({f"distributed.comm.tls.{name}": file for name, file in settings.items()}),
        pytest.raises(bench.InputError, match=rf"{cause}.*distributed\.comm\.tls"),
    ):
        bench.run("naive", DATA, scheduler=secure.scheduler_address)


def test_when_the_scheduler_is_not_a_dask_object_then_it_is_refused():
    with pytest.raises(bench.InputError, match="an address, a Dask Client or a Dask cluster"):
        bench.run("naive", DATA, scheduler=8786)


def test_when_nothing_listens_at_the_address_then_that_is_named(monkeypatch):
    monkeypatch.setattr("bench.workers.cluster._CONNECT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        closed = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    with pytest.raises(bench.InputError, match=f"Cannot reach a Dask scheduler at {closed}"):
        bench.run("naive", DATA, scheduler=closed)
