"""Learning models, and running them on records."""

import csv
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ._process import JSON, FilePath, InputError, Option, Scratch, run
from ._result import Array, Result
from ._tables import Table, document_file, named_columns, table_file

# The flag that names each signal's columns. Its plural is their key in the model's file.
_FLAGS = {"u": "input", "d": "disturbance", "x": "state", "y": "output"}


class Training(Result):
    """What `reins train` reports."""

    validation_nrmse: float
    seconds: float


class Simulation(Result):
    """What `reins simulate` reports, and the predictions, with a column for each output."""

    rmse: Array
    predicted: Array


class Model(Mapping[str, JSON]):
    """A recurrent equilibrium network, as the keys of its file. `training` is set by `train`."""

    def __init__(self, document: Mapping[str, JSON], training: Training | None = None) -> None:
        self._document = dict(document)
        self.training = training

    @classmethod
    def load(cls, path: FilePath) -> "Model":
        """Reads a JSON model file. reins checks it wherever it is used."""
        return cls(json.loads(Path(path).read_bytes()))

    def save(self, path: FilePath) -> None:
        Path(path).write_text(json.dumps(self._document) + "\n", encoding="utf-8")

    def __getitem__(self, key: str) -> JSON:
        return self._document[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._document)

    def __len__(self) -> int:
        return len(self._document)

    def _names(self, signal: str) -> list[str] | None:
        """Returns the names that a signal's columns had in training."""
        return cast(dict[str, list[str]], self.get(_FLAGS[signal] + "s", {})).get("names")

    def simulate(
        self,
        data: Table | None = None,
        *,
        u: ArrayLike | None = None,
        y: ArrayLike | None = None,
        x: ArrayLike | None = None,
        d: ArrayLike | None = None,
        **options: Option,
    ) -> Simulation:
        """Runs the model on a table or on arrays, as given to `train`, and scores it."""
        with Scratch() as scratch:
            (table,), columns = _records(data, {"u": u, "d": d, "x": x, "y": y}, scratch, self)
            model, out = document_file(self, "model", scratch), scratch.path("predicted.csv")
            fields = run(["simulate", model, table], {**columns, **options, "out": out}, scratch)
            simulation = Simulation(fields)
            with open(out, newline="", encoding="utf-8") as file:
                wanted = [i for i, name in enumerate(next(csv.reader(file))) if name.endswith("_predicted")]
                simulation.predicted = np.loadtxt(file, delimiter=",", usecols=wanted, converters=_number, ndmin=2)
        return simulation


def _number(cell: str) -> float:
    return float(cell or "nan")


def train(
    data: Table | Sequence[Table] | None = None,
    *,
    u: ArrayLike | None = None,
    y: ArrayLike | None = None,
    x: ArrayLike | None = None,
    d: ArrayLike | None = None,
    **options: Option,
) -> Model:
    """Learns a model, as `reins train` does.

    Give a table or several (CSV files, data frames or dictionaries of columns), and name their columns with
    `input` and `output` or `state`. Or give arrays with a row per sample: the inputs `u`, the outputs `y` or
    states `x`, and any measured disturbances `d`. NaN is a missing reading.
    """
    with Scratch() as scratch:
        tables, columns = _records(data, {"u": u, "d": d, "x": x, "y": y}, scratch)
        out = cast(FilePath, options.get("out") or scratch.path("model"))
        fields = run(["train", *tables], {**columns, **options, "out": out}, scratch)
        fields.pop("model")  # the name of a file that may be temporary
        return Model(Model.load(out), Training(fields))


def _records(
    data: Table | Sequence[Table] | None,
    arrays: Mapping[str, ArrayLike | None],
    scratch: Scratch,
    model: Model | None = None,
) -> tuple[list[FilePath], dict[str, Option]]:
    """Returns the data as files, and the flags that name the columns of the arrays."""
    signals = {
        signal: named_columns(signal, values, model._names(signal) if model else None)
        for signal, values in arrays.items()
        if values is not None
    }
    if (data is None) == (not signals) or isinstance(data, np.ndarray):
        raise InputError("give either a table with named columns, or the arrays u and y")
    if data is None:
        data = {name: column for columns in signals.values() for name, column in columns.items()}
    tables = data if isinstance(data, Sequence) and not isinstance(data, str | os.PathLike) else [data]
    files = [table_file(table, scratch.path(f"table {i + 1}")) for i, table in enumerate(tables)]
    return files, {_FLAGS[signal]: list(columns) for signal, columns in signals.items()}
