"""Many runs at once: comparisons, sweeps and the paper's experiments. Nothing here prints."""
