# SPDX-License-Identifier: MIT
SOAK = PYTHONPATH=tests/labs $(PYTHON) tests/soak/$(1).py

.PHONY: soak soak-cycles
soak: all ## keep a lab under mixed traffic and live changes; MINUTES=30 SEED=1 (needs root)
	$(call SOAK,mixed) $(or $(MINUTES),30) $(or $(SEED),1)

soak-cycles: all ## bring a lab up and down, and look for leaks; CYCLES=100 (needs root)
	$(call SOAK,cycles) $(or $(CYCLES),100)
