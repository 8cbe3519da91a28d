"""A hub's folder, as hubverse specifies it: a file for each model and round, and the outcomes."""

import csv
import json
import re
import zlib
from collections.abc import Collection, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from sansregret import progress
from sansregret.display import show_count, show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Columns, Spelling, read_columns
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import LARGEST
from sansregret.pool import run_jobs
from sansregret.tables import check_count, is_parquet_folder, plain, table_stem

TIME_SERIES = "time-series*"
"""The file in which a hub may keep every version of its outcomes."""
_SUBMISSION = re.compile(r"\d{4}-\d\d-\d\d-(.+)")
_CODED = pa.dictionary(pa.int32(), pa.string())


class Hub(NamedTuple):
    folder: Path
    submissions: dict[Path, str]  # each file, with its model

    def read(self, text: Collection[str], spelling: Spelling, notes: list[str]) -> Columns:
        """All the submissions, with the model in model_id. Every key is categorical text."""
        parts: dict[Path, pa.Table] = {}
        with progress.task("Reading", len(self.submissions)) as advance:
            rows = 0

            def keep(file: Path, part: pa.Table) -> None:
                nonlocal rows
                rows += len(part)
                check_count(str(self.folder), rows=rows)
                parts[file] = part
                advance(1)

            jobs = (
                (file, partial(_read_submission, file, model, text, spelling))
                for file, model in self.submissions.items()
            )
            run_jobs(jobs, keep, None, None)
        if not rows:
            raise InputError(f"The submissions in {self.folder} have no rows.")
        ends = pd.Series({str(file): len(parts[file]) for file in self.submissions}).cumsum()
        whole = pa.concat_tables(map(parts.pop, self.submissions), promote_options="default")
        dates = headings.among(whole.column_names, headings.TIME + headings.ISSUED)
        if rare := [name for name in dates if 2 * whole[name].null_count > rows]:
            notes.append(f"Not used, since most submissions lack it: {show_some(rare)}.")
            whole = whole.drop_columns(rare)
        frame = whole.to_pandas(self_destruct=True, split_blocks=True)
        del whole
        pa.default_memory_pool().release_unused()
        if (wild := frame["value"].abs() > LARGEST).any():
            notes.append(
                f"Left out {show_count(wild.sum(), 'value')} beyond ±{LARGEST:g}, by "
                f"{show_some(frame['model_id'][wild].unique())}."
            )
            frame["value"] = frame["value"].mask(wild)
        return Columns(frame, str(self.folder), spelling.date_format, file_ends=ends)

    def rounds(self) -> dict[str, int]:
        """Each round's date, with a checksum of its files' names and sizes."""
        checksums: dict[str, int] = {}
        for file in self.submissions:
            size = file.stat().st_size if file.exists() else 0
            entry, date = f"{file.name} {size}".encode(errors="replace"), _round_of(file)
            checksums[date] = zlib.crc32(entry, checksums.get(date, 0))
        return checksums

    def since(self, seen: Mapping[str, int]) -> "Hub":
        """With only the rounds whose files have changed, and the latest that has a team's."""
        rounds, own = self.rounds(), own_models(set(self.submissions.values()), self)
        of_teams = [_round_of(file) for file, name in self.submissions.items() if name not in own]
        fresh = {date for date in rounds if rounds[date] != seen.get(date)}
        fresh.add(max(of_teams or rounds))
        files = {file: name for file, name in self.submissions.items() if _round_of(file) in fresh}
        return self._replace(submissions=files)

    def target_data(self, pattern: str) -> list[Path]:
        files = sorted(self.folder.glob(f"target-data/{pattern}"))
        return [file for file in files if table_stem(file) or file.is_dir()]

    def outcome_files(self) -> list[Path]:
        """Those that hubverse names, or RespiCast's, or else the only table in target-data."""
        for pattern in "oracle-output*", TIME_SERIES, "latest-*":
            if found := self.target_data(pattern):
                return found
        tables = self.target_data("*")
        return tables if len(tables) == 1 and tables[0].is_file() else []

    def time_units(self) -> dict[str, str]:
        """What each target's horizon counts, as tasks.json declares it."""
        file = self.folder / "hub-config" / "tasks.json"
        try:
            rounds = json.loads(file.read_bytes())["rounds"] if file.exists() else []
            tasks = [task for each in rounds for task in each["model_tasks"]]
            targets = [target for task in tasks for target in task["target_metadata"]]
            return {each["target_id"]: each["time_unit"] for each in targets if "time_unit" in each}
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{file} cannot be read as hubverse specifies it.") from None

    def blends_the_others(self, model: str) -> bool:
        files = (self.folder / "model-metadata" / f"{model}.{end}" for end in ("yml", "yaml"))
        flag = re.compile(rb"^ensemble_of_hub_models: *true", re.I | re.M)
        return any(flag.search(file.read_bytes()) for file in files if file.is_file())


def find_hub(source: Any) -> Hub | None:
    """The hub, if this is a folder of files that are named DATE-MODEL, or holds model-output."""
    if not isinstance(source, str | PathLike) or not (path := Path(source).expanduser()).is_dir():
        return None
    root = path / "model-output" if (path / "model-output").is_dir() else path
    files = sorted([*root.glob("*"), *root.glob("*/*")])
    names = {file: _SUBMISSION.fullmatch(table_stem(file) or "") for file in files}
    submissions = {file: found[1] for file, found in names.items() if found}
    if not submissions and not is_parquet_folder(path):
        raise InputError(
            f"{path} is a folder, but holds no submission like "
            "model-output/TEAM-MODEL/2031-01-04-TEAM-MODEL.csv. Name a table, or the folder that "
            "has a folder for each model."
        )
    folder = path.resolve().parent if path.resolve().name == "model-output" else path
    return Hub(folder, submissions) if submissions else None


def own_models(models: Collection[str], hub: Hub | None) -> list[str]:
    """The ensembles and baselines that the hub itself publishes. Models are named TEAM-MODEL."""
    everyone = [*models, *(hub.submissions.values() if hub else ())]
    parts = {model: model.casefold().partition("-") for model in everyone}
    organisers = {
        team for team, _, name in parts.values() if name == "baseline" or "hub" in f"{team}-{name}"
    }
    return [
        model
        for model, (team, _, name) in parts.items()
        if model in models
        and team in organisers
        and (re.search("ensemble|base", name) or (hub and hub.blends_the_others(model)))
    ]


def _round_of(file: Path) -> str:
    return file.name[: len("2031-01-04")]


def _read_submission(file: Path, model: str, text: Collection[str], spelling: Spelling) -> pa.Table:
    if _has_no_rows(file):
        return pa.table({})
    table = _read_as_specified(file) if spelling == Spelling() else None
    if table is None:
        own = read_columns(file, "forecasts", text, spelling)
        value = own.find(next(iter(own.among(headings.VALUE)), "value"))
        keys = pd.DataFrame({label: own.key(label) for label in own.frame.columns.drop(value)})
        keys = keys.astype(str).mask(keys.isna(), "")
        table = pa.table({label: pa.array(keys[label], pa.string()).cast(_CODED) for label in keys})
        table = table.append_column("value", pa.array(own.numbers([value])[value]))
    names = [
        "model_id" if plain(name) in headings.MODEL else headings.in_snake_case(name)
        for name in table.schema.names
    ]
    if "model_id" in names:
        return table.rename_columns(names)
    models = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [model])
    return table.rename_columns(names).append_column("model_id", models)


def _has_no_rows(file: Path) -> bool:
    try:
        return file.suffix == ".parquet" and not pyarrow.parquet.read_metadata(file).num_rows
    except (OSError, ValueError):  # the general reader says what is wrong
        return False


def _read_as_specified(file: Path) -> pa.Table | None:
    """Quickly, if it is plain CSV. Other files, and faults, are left to the general reader."""
    if file.suffix != ".csv":
        return None
    try:
        with file.open(encoding="utf-8-sig") as stream:
            names = next(csv.reader(stream), [])
        if "value" not in names or len(set(names)) < len(names):
            return None
        types = dict.fromkeys(names, _CODED) | {"value": pa.float64()}
        return pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types),
        )
    except (OSError, ValueError, csv.Error):
        return None
