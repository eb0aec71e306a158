"""Runs a model's exports in the real programs. Each runner takes a pandas frame and returns one of its results."""

import datetime
import json
import shutil
import sqlite3
import types

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pypmml
import pytest

# No model is trained in this zone, so a query that leans on its session's goes wrong.
SESSION_ZONE = "Australia/Adelaide"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def kind_of(cells):
    """`time`, `instant`, `time of day`, `boolean`, `integer`, `number` or `text`."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return "instant"
    if pd.api.types.infer_dtype(cells) == "time":
        return "time of day"
    kinds = {"M": "time", "b": "boolean", "i": "integer", "f": "number"}
    return kinds.get(cells.dtype.kind, "text")


def cells_of(column):
    """Plain Python values, with None for a missing one."""
    cells = column.astype(object).where(column.notna(), None)
    return [cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell for cell in cells]


def rows_of(frame):
    return list(zip(*(cells_of(frame[name]) for name in frame), strict=True))


def module_of(source):
    module = types.ModuleType("exported")
    exec(compile(source, "exported.py", "exec"), module.__dict__)
    return module


class Database:
    """A connection of the standard database interface."""

    TYPES = {"time": "timestamp", "boolean": "boolean", "integer": "bigint", "number": "float8", "text": "text"}
    TYPES |= {"instant": "timestamptz", "time of day": "time"}

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, frame, table):
        columns = ", ".join(f"{quoted(name)} {self.TYPES[kind_of(frame[name])]}" for name in frame)
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        if self.dialect == "duckdb":
            self.connection.register("arriving", polars_frame(frame.set_axis(range(frame.shape[1]), axis=1)).to_arrow())
            self.connection.execute(f"INSERT INTO {table} SELECT * FROM arriving")
        elif self.dialect == "postgresql":
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows_of(frame):
                    copy.write_row(row)
        else:
            rows = [
                [str(cell) if isinstance(cell, datetime.date | datetime.time) else cell for cell in row]
                for row in rows_of(frame)
            ]
            self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * frame.shape[1])})", rows)

    def query(self, sql):
        cursor = self.connection.execute(sql)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])

    def __call__(self, model, frame):
        self.load(frame, "data")
        result = self.query(model.export("sql", dialect=self.dialect))
        assert list(result.columns[: frame.shape[1]]) == list(frame.columns)
        return result.iloc[:, frame.shape[1] :]


class Spark(Database):
    TYPES = {"time": "timestamp_ntz", "boolean": "boolean", "integer": "bigint", "number": "double", "text": "string"}
    TYPES |= {"instant": "timestamp", "time of day": "string"}

    def load(self, frame, table):
        columns = ", ".join(f"c{i} {self.TYPES[kind_of(frame[name])]}" for i, name in enumerate(frame))
        loaded = self.connection.createDataFrame(rows_of(frame), columns)
        loaded.toDF(*frame.columns).createOrReplaceTempView(table)

    def query(self, sql):
        result = self.connection.sql(sql)
        return pd.DataFrame([tuple(row) for row in result.collect()], columns=result.columns)


def duckdb_database():
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
    return Database("duckdb", connection)


def sqlite_database():
    return Database("sqlite", sqlite3.connect(":memory:"))


def run_numpy(model, frame):
    module = module_of(model.export("python"))
    result = module.transform(frame).iloc[:, frame.shape[1] :].reset_index(drop=True)
    if hasattr(module, "predict"):
        result["prediction"] = module.predict(frame)
    if hasattr(module, "predict_proba"):
        names = [f"proba_{label_text(label)}" for label in module.CLASSES.tolist()]
        result = pd.concat([result, pd.DataFrame(module.predict_proba(frame), columns=names)], axis=1)
    if hasattr(module, "predict_points"):
        result["points"] = module.predict_points(frame)
    if hasattr(module, "predict_interval"):
        result[["lower", "upper"]] = module.predict_interval(frame)
    return result


def label_text(label):
    if isinstance(label, bool):
        return str(label).lower()
    return f"{label:g}" if isinstance(label, float) else str(label)


def polars_frame(frame):
    dtypes = {"time": pl.Datetime, "boolean": pl.Boolean, "integer": pl.Int64, "number": pl.Float64, "text": pl.String}
    dtypes |= {"instant": pl.Datetime(time_zone="UTC"), "time of day": pl.Time}
    return pl.DataFrame([pl.Series(str(name), cells_of(frame[name]), dtypes[kind_of(frame[name])]) for name in frame])


def run_polars(model, frame):
    module, given = module_of(model.export("polars")), polars_frame(frame)
    columns = module.transform(given).get_columns()
    assert [column.name for column in columns[: given.width]] == given.columns
    for function in ("predict", "predict_proba", "predict_points", "predict_interval"):
        if hasattr(module, function):
            columns += getattr(module, function)(given.lazy()).collect().get_columns()
    return pd.DataFrame({column.name: column.to_list() for column in columns[given.width :]})


def without_times(cells):
    """A column as ONNX and PMML take it, with times as seconds."""
    if kind_of(cells) == "time":
        return (cells - pd.Timestamp("1970-01-01")) / pd.Timedelta(seconds=1)
    if kind_of(cells) == "time of day":
        return pd.to_timedelta(cells.map(str, na_action="ignore")).dt.total_seconds()
    return cells


def run_pmml(model, frame):
    if shutil.which("java") is None:
        pytest.skip("Java is not installed (on Debian: apt-get install default-jre-headless)")
    evaluator = pypmml.Model.fromString(model.export("pmml"))
    # Given a frame, pypmml would keep ten digits of each number.
    rows = [{} for _ in range(len(frame))]
    for field in evaluator.inputFields:
        for row, cell in zip(rows, cells_of(without_times(frame[field.name])), strict=True):
            if cell is not None:
                row[field.name] = float(cell) if field.dataType == "double" else cell
    return pd.DataFrame(json.loads(evaluator.predict(json.dumps(rows))), columns=evaluator.outputNames)


def run_onnx(model, frame):
    def tensor(cells):
        if kind_of(cells) == "text":
            return np.array([cell or "" for cell in cells_of(cells)], dtype=object)
        return without_times(cells).to_numpy(dtype=float, na_value=np.nan)

    graph = model.export("onnx")
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    values = session.run(None, {given.name: tensor(frame[given.name]) for given in session.get_inputs()})
    return pd.DataFrame({output.name: value for output, value in zip(session.get_outputs(), values, strict=True)})


# Those whose inputs have fixed types, and which take a time as a number.
TYPED = (run_onnx, run_pmml)
