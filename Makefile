PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

BUILDER ?= buildah
HELM ?= helm
IMAGE ?= localhost/topolabel:0.2.0
EXTRAS ?=

.PHONY: docs demo test test-image lint bench lock image manifest

demo: $(VENV)/run.stamp
	rm -rf build/demo
	$(BIN)/topolabel demo --save build/demo

# Four workers pay even on two cores, since many tests wait for real daemons.
test: $(VENV)/dev.stamp
	$(BIN)/python -m compileall -q topolabel tests/rigs
	$(BIN)/pytest -q -n 4

test-image: $(VENV)/dev.stamp
	tests/rigs/install-image.sh
	$(BIN)/pytest -q tests/deploy/image_checks.py

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/dev.stamp
	$(BIN)/python -m compileall -q topolabel
	for script in $(filter-out benchmarks/measure.py,$(wildcard benchmarks/*.py)); do \
	  PYTHONPATH=. $(BIN)/python $$script || exit; done

docs: $(VENV)/run.stamp
	$(BIN)/python -m topolabel.views.finding_codes > docs/findings.md
	$(BIN)/python -m topolabel.cli.reference > docs/commands.md

image:
	$(BUILDER) build $(BUILD_FLAGS) --build-arg EXTRAS="$(EXTRAS)" -f Containerfile -t $(IMAGE) .
	mkdir -p build
	sed 's|image: ".*"|image: "$(IMAGE)"|' deploy/daemonset.yaml > build/daemonset.yaml

manifest:
	$(HELM) template topolabel deploy/chart --namespace topolabel --set createNamespace=true > deploy/daemonset.yaml

lock: $(VENV)/dev.stamp
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --extra dev --no-header --no-annotate \
	  pyproject.toml -o constraints.txt

$(VENV)/run.stamp: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/dev.stamp: $(VENV)/run.stamp
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
