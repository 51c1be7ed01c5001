# Every target does its own set-up, and needs only Python 3.11 or later.

PYTHON ?= python3
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.15
TESTS ?=
# One more than there are cores, because an integration test spends a part of its time waiting.
WORKERS ?= $(shell expr $$(nproc) + 1)

BIN := .venv/bin
PYTEST := -m pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
REQUIREMENTS := $(wildcard requirements*.txt) constraints.txt tools/venv.sh

# ansible-core 2.19 imports DSA, which cryptography warns about on every start.
export PYTHONWARNINGS := ignore:DSA is deprecated
# The Ansible tools start one another by name.
TOOLS := PATH="$(CURDIR)/$(BIN):$$PATH"

.PHONY: help demo sandbox quick test lint sanity bench generate site dist galaxy-check test-cores test-oldest \
	test-newest programs constraints clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:/ && NF == 2 { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: .venv/ready ## Preview, apply and repeat three changes on the sandbox
	@$(BIN)/python -m tests.sandbox.binaries control-plane
	@$(BIN)/python -m tests.sandbox.demo

sandbox: .venv/ready ## Open a shell in which the sandbox is up, to try your own playbooks or EXAMPLE=NAME
	@$(BIN)/python -m tests.sandbox.binaries control-plane
	@$(BIN)/python -m tests.sandbox.demo --shell $(if $(EXAMPLE),--example $(EXAMPLE))

quick: .venv/ready ## Run ruff, mypy and the unit tests, for the edit loop
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile --quiet $(or $(TESTS),tests/unit)

test: programs ## Run the unit tests, the integration tests and the molecule scenarios
	$(BIN)/python $(PYTEST) $(TESTS)

lint: .venv/ready ## Run every linter that needs no network
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(TOOLS) ansible-lint --offline </dev/null
	$(TOOLS) antsibull-changelog lint
	$(TOOLS) antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml
	$(TOOLS) bash tools/check-installed.sh offline

sanity: .venv/ready ## Run all of ansible-test's sanity tests, which download their own tools
	$(TOOLS) bash tools/check-installed.sh networked

bench: programs ## Measure speed, beside Terraform and google.cloud
	$(TOOLS) python -m tests.benchmarks

generate: .venv/ready ## Rewrite docs/reference, awx/import.json and the interface snapshot
	$(BIN)/python -m tools.generate $(if $(BREAKING),--breaking)

site: .venv-site/ready ## Build the documentation site into build/site
	PATH="$(CURDIR)/.venv-site/bin:$$PATH" python -m tools.site

dist: .venv/ready ## Build the tarball into build/
	rm -f build/inplace-infra-*.tar.gz
	$(BIN)/ansible-galaxy collection build --output-path build </dev/null

galaxy-check: dist .venv-galaxy/ready ## Run Galaxy's importer on the tarball
	cd build && PATH="$(CURDIR)/.venv-galaxy/bin:$$PATH" \
		python -m galaxy_importer.main inplace-infra-*.tar.gz </dev/null

test-cores: test-oldest test-newest ## Run the integration tests on the oldest and the newest ansible-core

test-oldest test-newest: test-%: .venv-%/ready
	.venv-$*/bin/python -m tests.sandbox.binaries
	.venv-$*/bin/ansible --version </dev/null | sed -n 1p
	.venv-$*/bin/python $(PYTEST) $(or $(TESTS),tests/integration)

constraints: .venv/ready ## Pin the development dependencies afresh
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --upgrade --no-header --no-annotate \
		--output-file constraints.txt requirements-dev.txt requirements-site.txt

clean: ## Remove the environments and what was built
	rm -rf .venv .venv-* build

programs: .venv/ready
	@$(BIN)/python -m tests.sandbox.binaries

.venv/ready: $(REQUIREMENTS)
	@bash tools/venv.sh $(PYTHON) $(@D) --constraints constraints.txt --requirements requirements-dev.txt

.venv-oldest/ready: $(REQUIREMENTS)
	@bash tools/venv.sh $(OLDEST_PYTHON) $(@D) --requirements requirements-test.txt 'ansible-core==2.15.*'
	@$(@D)/bin/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode --upgrade --resolution lowest-direct \
		--requirements requirements.txt --requirements requirements-azure.txt

.venv-newest/ready: $(REQUIREMENTS)
	@bash tools/venv.sh $(NEWEST_PYTHON) $(@D) --requirements requirements-test.txt --upgrade-package ansible-core

.venv-site/ready: requirements-site.txt constraints.txt tools/venv.sh
	@bash tools/venv.sh $(PYTHON) $(@D) --constraints constraints.txt --requirements requirements-site.txt

# The importer holds ansible-lint at an older release than ours.
.venv-galaxy/ready: tools/venv.sh
	@bash tools/venv.sh $(PYTHON) $(@D) galaxy-importer
