"""How many shares were held: through splits, spin-offs and mergers, and before the export."""
