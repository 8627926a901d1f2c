# `make bench-diff` tries `xagent diff` on real runs. It takes 300 CPU-seconds.
.PHONY: bench-diff
bench-diff: all $(BUILD)/tests/programs/hundred
	XAGENT_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/bench/diff_trials.py
