"""Regret, metrics and tests: functions of weights and a market, however the weights were made."""
