PYTHON ?= python3
VENV := .venv
EXPORT_VENV := .venv-export
LOWEST_VENV := .venv-lowest
HA_VENV := .venv-home-assistant
# Home Assistant needs a newer Python than this project does.
HA_PYTHON ?= python3.14

.PHONY: demo test test-lowest test-export test-slow test-large test-home-assistant lint bench endurance

demo: $(VENV)/runtime
	$(VENV)/bin/edge-fewshot demo

test: $(VENV)/dev
	$(VENV)/bin/pytest -n 3 --dist loadfile

test-lowest: $(LOWEST_VENV)/installed
	$(LOWEST_VENV)/bin/pytest --ignore-glob="*test_console*" -k "not schemathesis"

test-export: $(EXPORT_VENV)/export
	$(EXPORT_VENV)/bin/pytest tests/test_export.py -m "export and not large and not slow"

test-slow: $(VENV)/dev $(EXPORT_VENV)/export
	$(VENV)/bin/pytest -n 2 -m "slow and not export"
	$(EXPORT_VENV)/bin/pytest tests/test_export.py -m slow

test-large: $(EXPORT_VENV)/export
	$(EXPORT_VENV)/bin/pytest tests/test_export.py tests/test_large.py -m large

test-home-assistant: $(VENV)/dev $(HA_VENV)/installed
	HOME_ASSISTANT_PYTHON=$(HA_VENV)/bin/python $(VENV)/bin/pytest tests/test_home_assistant.py -m home_assistant

lint: $(VENV)/dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

bench: $(VENV)/dev
	$(VENV)/bin/python benchmarks/speed.py

endurance: $(VENV)/dev
	for script in soak kills full_disk first_runs sync_faults outages; do $(VENV)/bin/python benchmarks/$$script.py || exit; done

$(VENV)/bin/python $(EXPORT_VENV)/bin/python $(LOWEST_VENV)/bin/python:
	$(PYTHON) -m venv $(firstword $(subst /, ,$@))

$(VENV)/runtime: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet -e ".[web]"
	touch $@

$(VENV)/dev: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet -e ".[dev]"
	touch $@

$(EXPORT_VENV)/export: pyproject.toml | $(EXPORT_VENV)/bin/python
	$(EXPORT_VENV)/bin/python -m pip install --quiet --no-compile -e ".[export,words,plot]" hypothesis pexpect pytest pytest-timeout
	touch $@

$(LOWEST_VENV)/installed: pyproject.toml | $(LOWEST_VENV)/bin/python
	$(PYTHON) .ci/lowest.py >$(LOWEST_VENV)/constraints.txt
	$(LOWEST_VENV)/bin/python -m pip install --quiet -c $(LOWEST_VENV)/constraints.txt -e ".[all]" hypothesis jinja2 pexpect pytest pytest-timeout
	touch $@

$(HA_VENV)/installed:
	$(HA_PYTHON) -m venv $(HA_VENV)
	$(HA_VENV)/bin/python -m pip install --quiet homeassistant
	touch $@
