"""Saving what is fed day by day to a file, and opening every format ever released."""

from sansregret.storage.saving import load, save, taking_turns

__all__ = ["load", "save", "taking_turns"]
