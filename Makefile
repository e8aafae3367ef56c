PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: serve models test test-quick lint demo benchmark

serve: $(VENV)/.installed
	@exec $(BIN)/reelguard serve $(ARGS)

models: $(VENV)/.installed-models
	$(BIN)/reelguard models add speech threats

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto $(ARGS)

test-quick: $(VENV)/.installed-quick
	$(BIN)/pytest -n auto --quick $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.installed-dev
	$(BIN)/python -m examples.demo

benchmark: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV). The first time takes a minute or so."
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-models: pyproject.toml | $(BIN)/pip
	@echo "Installing what fetches and converts the models. That takes a few minutes."
	$(BIN)/pip install --quiet --editable '.[models]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-quick: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,models,dev-torch]'
	@touch $@ $(VENV)/.installed-models $(VENV)/.installed $(VENV)/.installed-quick
