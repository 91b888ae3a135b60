"""The laws on six arms in real conditions. `python -m benchmarks.robustness` runs all trials."""
