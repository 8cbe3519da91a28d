"""sansregret list"""

from sansregret.cli import options, terminal


def list_all(as_json: options.Json = False) -> None:
    """Which strategies and data sets are there?"""
    from sansregret.report import catalogue
    from sansregret.report.tables import Listing

    strategies, datasets = catalogue.strategies(), catalogue.datasets()
    if as_json:
        terminal.show_json({"strategies": strategies, "datasets": datasets})
        return
    rows = [
        [entry["name"], entry["rule"].replace("`", ""), catalogue.defaults(entry["parameters"])]
        for entry in strategies
    ]
    note = "Write a spec as name:key=value,key=value, and a grid as key=a/b/c."
    terminal.show(Listing("Strategies", ["name", "rule", "parameters"], rows, note), left=3)
    rows = [
        [entry["name"], entry["description"], *map("{:,}".format, entry["shape"])]
        for entry in datasets
    ]
    note = "They hold only assets that survived, which flatters every strategy."
    terminal.show(Listing("Data sets", ["name", "what", "periods", "assets"], rows, note), left=2)
