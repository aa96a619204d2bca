# make record VERSION=1.34.3; see docs/contributing/recording.md.
KINDS ?= pods resize admission eviction
COUNT ?= 100
# Each minor version gets cases of its own.
SEED ?= $(word 2,$(subst ., ,$(VERSION)))
JOBS ?= 6
CASES ?= tests/cases

.PHONY: record

record: $(INSTALLED)
	$(if $(VERSION),,$(error name a Kubernetes version, as in: make record VERSION=1.34.3))
	$(BIN)/pip install --quiet --editable '.[record]'
	tools/install_programs.sh $(VERSION)
	set -e; for kind in $(KINDS); do \
	  PATH="$(CURDIR)/.tools/kubernetes-$(VERSION)/bin:$$PATH" $(BIN)/python -m tools.recorders record \
	    $$kind "$(CASES)/$$kind-$(basename $(VERSION)).jsonl" --seed $(SEED) --count $(COUNT) --jobs $(JOBS); \
	done
