"""The built-in strategies. A class with a `name` in any module here is found by itself."""

from sansregret.strategies.specs import Spec, catalogue, expand, parse

__all__ = ["Spec", "catalogue", "expand", "parse"]
