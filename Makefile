PKGS ?= ./...

# The race detector needs its own build of every dependency, so by default it
# covers only the packages whose job is concurrency. RACE=1: all; RACE=0: none.
RACE_PATTERN := /poolwatch/(poolwatch(/.*)?|alerts|internal/collect/fleet|seckill/internal/.*)$$
ifeq ($(RACE),1)
RACE_PATTERN := .
else ifeq ($(RACE),0)
RACE_PATTERN := ^$$
endif
RACED = $(shell go list $(PKGS) | grep -E '$(RACE_PATTERN)')
UNRACED = $(shell go list $(PKGS) | grep -vE '$(RACE_PATTERN)')

# These packages' drills judge waits of a tenth of a second, so each package runs alone.
DRILLS := %/internal/lab/rehearse %/internal/collect/source/endtoend
# go_test runs the packages $(2), if there are any, with the flags $(1).
go_test = $(if $(2),go test $(1) $(ARGS) $(2))

GOLANGCI_LINT := go tool -modfile=tools/lint.mod golangci-lint
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: help run build test test-build test-long lint format generate check-generated bench dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include java.mk

run: build ## Install what is missing and run the demo; ARGS= passes flags
	@scripts/install.sh demo
	bin/poolwatch demo $(ARGS)

build: ## Build bin/poolwatch
	go build -o bin/poolwatch ./cmd/poolwatch

# Many packages start servers and load them; more than two at once starve each other.
test: ## Install what is missing and run the tests; takes PKGS=, RACE=1|0 and ARGS=
	@scripts/install.sh test
	@$(MAKE) --silent java-tests
	$(call go_test,-p 2 -race,$(filter-out $(DRILLS),$(RACED)))
	$(call go_test,-p 2,$(filter-out $(DRILLS),$(UNRACED)))
	$(call go_test,-p 1 -race,$(filter $(DRILLS),$(RACED)))
	$(call go_test,-p 1,$(filter $(DRILLS),$(UNRACED)))

test-build: ## Compile what the tests import, and run nothing
	$(if $(UNRACED),go list -export -deps -test $(UNRACED) >/dev/null)

test-long: ## The tests, with the soaks and full matrices
	@scripts/install.sh test-long
	@$(MAKE) --silent java-long-tests
	go test -p 1 -tags long -timeout 3h $(ARGS) $(PKGS)

lint: java-lint ## Run go vet, golangci-lint and the check of the Java's format; takes PKGS=
	go vet -tags long $(PKGS)
	$(GOLANGCI_LINT) run $(PKGS)

format: java-format ## Format the Go code, the templates and the Java
	$(GOLANGCI_LINT) fmt
	go tool -modfile=tools/templ.mod templ fmt .

generate: ## Rewrite the generated pages, rules, dashboards and references
	go tool -modfile=tools/templ.mod templ generate -log-level warn
	go generate ./...

check-generated: ## Fail if a generated file is stale
	@scripts/unchanged-by.sh $(MAKE) generate

bench: ## Run the benchmarks, on a quiet machine; takes PKGS= and BENCH=
	@scripts/install.sh test
	@$(MAKE) --silent $(JARS)/kafka
	go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchmem -timeout 1h $(ARGS) $(PKGS)

dist: agent ## Build an archive for each platform in dist/; takes PLATFORMS=
	scripts/dist.sh $(PLATFORMS)

clean: ## Remove bin/ and dist/
	rm -rf bin dist agent/target $(SHOP)/target
