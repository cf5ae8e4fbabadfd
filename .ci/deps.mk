# SPDX-License-Identifier: MIT
.PHONY: deps
deps: ## install the Debian packages that the other named targets need (needs root)
	.ci/install-packages $(if $(filter-out deps all demo install,$(MAKECMDGOALS)),all,\
		$(if $(filter-out deps,$(MAKECMDGOALS)),build,all))
