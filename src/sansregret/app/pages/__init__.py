"""The routes of each step, from the exports to the audit."""
