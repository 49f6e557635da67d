PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint bench eval docs

# A rule that a branch breaks, and then a real debate. MODEL=SEAT chooses the model.
demo: .venv/.base
	@PATH="$(CURDIR)/$(BIN):$$PATH" scripts/demo-guard.sh
	@$(MAKE) --no-print-directory --silent .venv/.local
	@PATH="$(CURDIR)/$(BIN):$$PATH" scripts/demo.sh "$(MODEL)"

test: .venv/.dev .tools/.installed lint
	$(BIN)/kon check --require-decided --require-built
	$(BIN)/pytest -q -n 3 --dist worksteal

test-lowest: .tools/.installed
	PYTHON="$(PYTHON)" scripts/test-lowest.sh -n 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ONLY)

eval: .venv/.dev
	$(BIN)/python -m evals $(if $(MODEL),--model "$(MODEL)") $(FLAGS)

docs: .venv/.dev
	$(BIN)/python docs/generate_commands.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base .venv/.local .venv/.dev: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.$(if $(filter base,$*),,[$*])'
	@touch $@

.tools/.installed: scripts/install-test-tools.sh
	scripts/install-test-tools.sh
	@touch $@
