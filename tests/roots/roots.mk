# SPDX-License-Identifier: MIT
SUITES ?= bookworm trixie

.PHONY: test-clean-roots
test-clean-roots: ## follow the README, and try the .deb, in new Debian roots (needs root, debootstrap)
	set -e; for suite in $(SUITES); do tests/roots/check-release $$suite; done
