"""Examples in docstrings and docs run as tests, each in an empty folder."""

import numpy as np
import pandas as pd
import pytest

import sansregret as sr


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace):
    doctest_namespace.update(sr=sr, np=np, pd=pd)
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
