import sys
from importlib import import_module

SECTIONS = ["headline", "peers", "rules", "waits", "comparing", "listings", "limits", "research"]
SECTIONS += ["accounts", "habits", "experts", "forecasts", "sweeps", "overheads", "startup"]
SECTIONS += ["growth", "features", "hubs", "reading", "app", "interfaces"]

for section in sys.argv[1:] or SECTIONS:
    module = import_module(f"benchmarks.{section}")
    print(f"\n{section}: {module.__doc__.splitlines()[0]}")
    print(f"{'':58}{'ours, s':>10}{'other, s':>10}{'ratio':>16}{'peak MB':>9}")
    for label, ours, other, *peak in module.measure():
        ratio = f"{other / ours:,.1f}× faster" if other > ours else f"{ours / other:,.2f}× as long"
        memory = f"{peak[0] / 1e6:9,.0f}" if peak else ""
        print(f"{label:58}{ours:10.3g}{other:10.3g}{ratio:>16}{memory}", flush=True)
