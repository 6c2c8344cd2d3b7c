PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run test quick lint train settings-doc

run: .venv/.run
	@$(BIN)/sluice start

test: lint
	$(PYTEST)

# The privacy core, without the fronts, browsers and models.
quick: .venv/.test
	$(PYTEST) tests/pipeline tests/guard

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

train: .venv/.training
	$(BIN)/python -m training.train --from-scratch $(if $(REAL_TEXT),--real-text $(REAL_TEXT))

settings-doc: .venv/.run
	$(BIN)/python -m config.reference > docs/settings.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.test .venv/.training: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ .venv/.run
