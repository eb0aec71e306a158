"""The programs that run exports, as fixtures."""

import glob
import os
import shutil
import subprocess
import tempfile
import warnings

import pytest
import runtimes

DATABASES = ["duckdb", "sqlite", "postgresql", "spark"]
OTHERS = {
    "numpy": runtimes.run_numpy,
    "polars": runtimes.run_polars,
    "onnx": runtimes.run_onnx,
    "pmml": runtimes.run_pmml,
}


@pytest.fixture(autouse=True)
def _awkward_rows_are_expected():
    warnings.filterwarnings("ignore", message=".*(clamped|PMML takes|(unseen|gaps) in training).*")


@pytest.fixture(scope="session")
def duckdb():
    return runtimes.duckdb_database()


@pytest.fixture(scope="session")
def sqlite():
    return runtimes.sqlite_database()


@pytest.fixture(scope="session")
def postgresql():
    """A server of the test's own, which listens only on a socket in a private folder."""
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed (on Debian: apt-get install postgresql)")
    # The server refuses to run as root, and pytest's own folders are closed to other users.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="featsmith-pg-", dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            line = [os.path.join(os.path.dirname(os.path.realpath(initdb)), program), "-D", "cluster", *arguments]
            process = subprocess.run(line, cwd=folder, user=user, capture_output=True, text=True, check=False)
            assert process.returncode == 0, process.stderr

        run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        settings = f"-c listen_addresses='' -c unix_socket_directories={folder} -c port=5432 -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=server.log", "-o", settings)
        try:
            with psycopg.connect(
                host=folder, port=5432, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                connection.execute(f"SET TimeZone = '{runtimes.SESSION_ZONE}'")
                yield runtimes.Database("postgresql", connection)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not os.environ.get("FEATSMITH_TEST_SPARK"):
        pytest.skip("set FEATSMITH_TEST_SPARK=1 to run Spark, which needs pyspark and Java")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.session.timeZone": runtimes.SESSION_ZONE,
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield runtimes.Spark("spark", session)
    session.stop()


@pytest.fixture(params=DATABASES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[*DATABASES, *OTHERS])
def runtime(request):
    """A function that runs a model's export on a frame, and returns the columns that it adds."""
    return OTHERS.get(request.param) or request.getfixturevalue(request.param)
