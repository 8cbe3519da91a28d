"""Sentences, tables and figures about runs and comparisons."""
