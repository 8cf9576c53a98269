PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
GOLANGCI_LINT_VERSION := 2.12.2

export CGO_ENABLED := 0
export PATH := $(CURDIR)/.cache/bin:$(PATH)

.PHONY: build demo install uninstall test storm-test real-test model-test race kernel-test simulate torture fuzz lint cross bench generate dist rehearse package-test clean

build: ## bin/diewith
	scripts/build bin/diewith

demo: build ## the same kill -9 without and with diewith
	@scripts/demo bin/diewith

install: build ## the binary, man page and completions, under PREFIX
	scripts/install "$(DESTDIR)$(PREFIX)"

uninstall: build ## unwrap the MCP servers, undo setup, and remove what install put under PREFIX
	scripts/install --remove "$(DESTDIR)$(PREFIX)"

STORMS := ForkStorm|TenThousandProcesses|ThousandDeep|ProcessLimit|TenThousandOrphans|ManyShortLived

# The tests build the binary themselves, so a cached result could be stale. The packages
# share that build. More run at once in the first line, where many only wait.
GO_TEST = bin=$$(mktemp -d) && trap 'rm -r "$$bin"' EXIT && chmod 755 "$$bin" && TESTBED_BIN=$$bin go test -count=1

test: ## the quick tests, then those of the portable variant
	$(GO_TEST) -p 4 -skip '$(STORMS)' $$(go list ./... | grep -v /test/real/)
	$(GO_TEST) -short -tags fallback . ./internal/sys/signals ./internal/end/tree ./test/run ./test/transparency ./test/hosts ./test/inits ./test/ledger ./test/orphans ./test/limits ./test/mcp ./test/ending ./test/agents
	cd examples/mcphost && go test -count=1 ./...

storm-test: ## the tests with thousands of processes, in both variants
	go test -count=1 -run '$(STORMS)' ./test/run ./test/inits ./test/limits ./bpf
	go test -count=1 -run '$(STORMS)' -tags fallback ./test/run

real-test: ## diewith around real servers, hosts and browsers, which must be installed
	go test -count=1 -p 1 ./test/real/...

model-test: ## the end-to-end suite on models of the macOS and OpenBSD kernels
	scripts/model-test

race: ## the library under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -count=1 -race . ./pidfd ./pdeath ./fallback ./internal/format/eventlog

kernel-test: ## the core of the suite on Debian's 6.1 kernel, under qemu
	scripts/kernel-test

SCHEDULES ?= 1000000
simulate: ## stops on a made-up kernel, with random forks, exits and PID reuse
	go test -count=1 ./test/simulator -schedules $(SCHEDULES)

ROUNDS ?= 10000
SEED ?= 1
torture: ## random trees, killed at random instants
	go run ./test/torture -rounds $(ROUNDS) -seed $(SEED)

FUZZTIME ?= 10s
fuzz: ## every fuzzer, for FUZZTIME each
	scripts/fuzz $(FUZZTIME)

lint: ## this system's code, in every build variant
	scripts/lint $(GOLANGCI_LINT_VERSION)

cross: ## build, vet and lint for every target
	scripts/lint $(GOLANGCI_LINT_VERSION) --cross

RELEASED ?= 68a132d
bench: .cache/released-$(RELEASED)/diewith ## every figure in docs/performance.md; BENCH selects some
	go run ./test/bench -released "$(CURDIR)/$<" $(BENCH)

.cache/released-%/diewith:
	mkdir -p $(@D) && git archive $* | tar -x -C $(@D) && cd $(@D) && go build -o diewith ./cmd/diewith

generate: ## the eBPF objects, the man page, the completions and the manual's flag tables
	scripts/generate-bpf
	go test ./cmd/diewith -run TestGeneratedFiles -update

dist: ## archives, packages and checksums in dist/
	scripts/dist

rehearse: ## publish to an npm registry and a Python index on this machine, and install from them
	scripts/rehearse

package-test: ## the rehearsal, and then the image, the formula and the action
	scripts/check-packages

clean:
	rm -rf bin dist .cache
