PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
STRANDED := examples/topology/third-replica-stranded

.PHONY: demo test lint docs bench

demo: $(INSTALLED)
	@echo "== admit"
	@$(BIN)/policyengine check examples/startup/boosted.yaml
	@echo; echo "== reject"
	@$(BIN)/policyengine check examples/startup/too-low.yaml; test $$? -eq 1
	@echo; echo "== mutate"
	@$(BIN)/policyengine check examples/qos/capital-kind.yaml; test $$? -eq 1
	@echo; echo "== start-up"
	@$(BIN)/policyengine startup examples/startup/boosted.yaml
	@echo; echo "== topology"
	@$(BIN)/policyengine place $(STRANDED)/pods.yaml --nodes $(STRANDED)/node.yaml; test $$? -eq 1
	@echo; echo "== eviction"
	@$(BIN)/policyengine evict examples/eviction/pods.yaml --usage examples/eviction/top.txt

test: $(INSTALLED)
	$(BIN)/pytest -n auto --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python tools/generate_docs.py

# Needs Conftest and OPA, which tools/install_programs.sh installs. It times kubeconform if that is
# on PATH, and with TREE=DIR on those manifests too.
bench: $(INSTALLED)
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m compileall -q policyengine
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/python benchmarks/peers.py $(if $(TREE),--tree $(TREE))
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/python benchmarks/webhook.py
	$(BIN)/python benchmarks/breadth.py
	$(BIN)/python benchmarks/topology.py
	$(BIN)/python benchmarks/eviction.py
	$(BIN)/python benchmarks/editing.py

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q policyengine
	touch $@

include tools/record.mk
