"""An account that lists only what it held on some dates."""
