"""Archives, and formats that are not read, as other programs write them."""

import bz2
import lzma
import pickle
import sqlite3
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from featsmith._featsmith import run_command


def test_a_zip_of_one_table_is_read(command, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ["set/", "set/README.txt", "set/iris.names", "__MACOSX/set/._iris.data"]:
            archive.writestr(name, "")
        archive.writestr("set/iris.data", "city,y\n" + "Rome,1\n" * 40)
    with (tmp_path / "data.zip").open("rb") as piped:
        run = command("inspect", "-", stdin=piped)
    assert "40 rows, 2 columns" in run.stdout and "`set/iris.data`" in run.stderr
    with zipfile.ZipFile(tmp_path / "data.zip", "a") as archive:
        archive.writestr("more.csv", "")
    assert "`set/iris.data`, `more.csv`" in command("inspect", tmp_path / "data.zip", status=1).stderr


def write_tar(frame, path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "data.csv")


def write_sqlite(frame, path):
    database = sqlite3.connect(path)
    frame.to_sql("rows", database)
    database.close()


FOREIGN = {
    "Feather": pd.DataFrame.to_feather,
    "ORC": pd.DataFrame.to_orc,
    "Stata": pd.DataFrame.to_stata,
    "HTML": pd.DataFrame.to_html,
    "JSON": pd.DataFrame.to_json,
    "pickle": lambda frame, path: path.write_bytes(pickle.dumps(frame)),
    "bzip2": lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv().encode())),
    "xz": lambda frame, path: path.write_bytes(lzma.compress(frame.to_csv().encode())),
    "NumPy": lambda frame, path: np.savez(path, frame),
    "SQLite": write_sqlite,
    "tar": write_tar,
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_format_is_refused_by_name(name, capfd, tmp_path):
    FOREIGN[name](pd.DataFrame({"a": [1.5, 2], "y": [3, 4]}), tmp_path / "data.npz")
    assert run_command(["featsmith", "inspect", str(tmp_path / "data.npz")]) == 1
    assert name in capfd.readouterr().err.partition("data.npz")[2]
