import pandas as pd
import pytest

import sansregret as sr
from sansregret.tables import NamedFile

PRICES = pd.DataFrame({"Date": ["2024-01-15", "2024-01-16"], "Close": [10.0, 11.0]})


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet"])
def test_a_file_is_read_and_known_by_its_other_name(tmp_path, suffix):
    written = tmp_path / f"written.{suffix}"
    write = {"xlsx": PRICES.to_excel, "parquet": PRICES.to_parquet}.get(suffix, PRICES.to_csv)
    write(written, index=False)
    stored = written.rename(tmp_path / f"1{written.suffix}")
    market = sr.read_market([NamedFile(stored, f"ALFA.{suffix}")])
    assert (market.assets, market.relatives.tolist()) == (("ALFA",), [[1.1]])
    assert str(tmp_path) not in " ".join(market.notes)
