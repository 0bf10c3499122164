# test/ and bench/ are modules of their own, so that their dependencies stay out of Pith's. capi/ is one since it needs cgo,
# and wazero/ since it takes another's name. The two that are named dropin use that name.
MODULES := . capi wazero test test/dropin bench bench/dropin

XDG_CACHE_HOME ?= $(HOME)/.cache
PITH_CORPUS_DIR ?= $(XDG_CACHE_HOME)/pith/corpus

# Tests run in their packages' folders, where a relative path would mean something else.
override PITH_CORPUS_DIR := $(abspath $(PITH_CORPUS_DIR))
override PITH_SPEC_DIR := $(abspath $(PITH_SPEC_DIR))
export PITH_CORPUS_DIR PITH_SPEC_DIR

.PHONY: build runners test test-arm64 test-arm64-part test-explicit test-explicit-part test-arm64-explicit test-windows test-windows-part test-v2 test-v2-part test-modes test-jco test-wasi-go test-wasi-suite stress stress-serve fuzz fuzz-faults fuzz-parsers lint cross dist bench corpus

build:
	go build -o bin/pith ./cmd/pith
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/ ./cmd/pith-run ./cmd/pith-run-component

# What `pith bundle` needs for other targets. TARGETS chooses some.
runners:
	go run ./internal/dist -runners bin $(TARGETS)

# The C library. docs/c.md explains these and their variables.
CAPI_DIR ?= bin/capi
.PHONY: capi install-capi

capi:
	$(MAKE) -C capi build OUT="$(abspath $(CAPI_DIR))"

install-capi:
	$(MAKE) -C capi install OUT="$(abspath $(CAPI_DIR))"

# TESTFLAGS=-short=false adds the slow tests, as CI does. Vetting is left to lint and cross.
test:
	@status=0; for m in $(MODULES); do go -C $$m test -short -vet=off $(TESTFLAGS) ./... || status=1; done; exit $$status

SPEC_TESTS := Test(Spec|LegacyExceptions|StackSwitching|Proposals|Shortcuts)$$

# The go command for tests that run on arm64. Any other machine emulates it, and has a C compiler for the tests that need one.
ARM64_GO = GOARCH=arm64 CGO_ENABLED=0 $(ARM64_ENV) go
ARM64_TEST = test -vet=off -timeout 60m $(ARM64_EXEC) $(TESTFLAGS)
ifneq ($(shell go env GOHOSTARCH),arm64)
ARM64_ENV := CC=aarch64-linux-gnu-gcc QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
ARM64_EXEC := -exec qemu-aarch64
ARM64_SKIP := OnAKernel
endif
ARM64_SKIP ?= ^$$

# These take most of the time under an emulator, for little that is particular to arm64.
ARM64_SLOWEST := TestFiberChains|TestEveryLongInstruction|TestAGuestChangesNoneOfTheHostsSignals|TestAHostCanBe|TestEmbeddingExample
ARM64_SLOWEST := $(ARM64_SLOWEST)|LetsGoCollectAnd|MayFindExplicit|TestLongRunsCost|TestAnAddressSpaceOf39Bits|TestTheHeapAgreesWithAModel|TestMarkingFindsAll
# With large pages, qemu-user copies a small file where it is asked to map it.
ARM64_COPIED := TestCodeIsMappedFromTheFile
ARM64_PAGED := Memory|Template|Preload|Overflow|Guard|TestWalkAtEveryInstruction$$

# What CI adds to `make test`, which has the tests that check arm64's code from outside.
test-arm64-part:
	$(ARM64_GO) -C test $(ARM64_TEST) -run '$(SPEC_TESTS)' .
	$(ARM64_GO) -C test $(ARM64_TEST) -skip '$(ARM64_SKIP)|$(ARM64_SLOWEST)' ./runtime ./gc ./speculation ./fuel
	$(ARM64_GO) -C test $(ARM64_TEST) ./records -seeds 30
	$(ARM64_GO) $(ARM64_TEST) -skip '$(ARM64_SKIP)|$(ARM64_SLOWEST)' ./internal/vm/... ./internal/sys ./internal/image
	for size in $(if $(ARM64_EXEC),16384 65536); do export QEMU_PAGESIZE=$$size; \
		$(ARM64_GO) $(ARM64_TEST) -count=1 -skip '$(ARM64_SKIP)|$(ARM64_SLOWEST)|$(ARM64_COPIED)' ./internal/vm ./internal/sys ./internal/image && \
		$(ARM64_GO) -C test $(ARM64_TEST) -count=1 -run 'TestSpec$$/^(memory_(grow|trap|size)|address|data|call)\.wast' . && \
		$(ARM64_GO) -C test $(ARM64_TEST) -count=1 -skip '$(ARM64_SKIP)' -run '$(ARM64_PAGED)' ./runtime || exit; \
	done
	go -C test test -vet=off $(TESTFLAGS) ./differential -target linux/arm64 -programs 500 -skip 'MiB|Veneers|TheFirstPrograms|EveryShape'

test-arm64: test-arm64-part test-arm64-explicit
	$(ARM64_GO) -C test $(ARM64_TEST) -skip '$(ARM64_SKIP)' -run '$(ARM64_SLOWEST)' ./runtime ./fuel
	$(ARM64_GO) $(ARM64_TEST) -run '$(ARM64_SLOWEST)' ./internal/vm/...
	$(ARM64_GO) -C test $(ARM64_TEST) ./records ./simd ./components
	$(ARM64_GO) $(ARM64_TEST) ./component ./wasi/preview2
	$(ARM64_GO) -C test/dropin $(ARM64_TEST) -skip 'OnWazero|IsWazeros' . ./scenario
	go test -vet=off $(TESTFLAGS) ./internal/compiler/target/arm64/... ./internal/abi/aarch64
	go -C test test -vet=off $(TESTFLAGS) -run 'GDB|MiB|Veneers' ./tools ./size ./differential
	go -C test test -vet=off $(TESTFLAGS) ./differential -target linux/arm64 -run EveryShape
	go -C test test -vet=off -timeout 60m $(TESTFLAGS) ./targets -run CorpusOnArm64 -whole-corpus

# Nehalem has all of x86-64-v2 and nothing later, so it cannot run guarded code. That runs on this machine, denied v3.
NEHALEM_GO = QEMU_CPU=Nehalem PITH_TEST_DENY=guards CGO_ENABLED=0 go
NEHALEM_TEST = test -vet=off -count=1 -timeout 60m -exec qemu-x86_64 $(TESTFLAGS) -skip 'OnAKernel|WithGuards'
GUARDED_V2_TEST = PITH_TEST_DENY=x86-64-v3 go -C test test -vet=off -count=1 $(TESTFLAGS)

# What CI adds to `make test`, which disassembles code for v2, compares it with Wasmtime and runs sqlite on Nehalem.
test-v2-part:
	$(GUARDED_V2_TEST) -run 'TestSpec$$/^(simd|relaxed|f32|f64|float|i32|i64|int|conv)' .
	$(GUARDED_V2_TEST) ./simd
	$(NEHALEM_GO) -C test $(NEHALEM_TEST) -run 'TestStackSwitching|TestProposals|TestSpec$$/^(i32|i64|bulk|call|conversions|simd_(lane|splat|bit_shift))\.wast' .

test-v2:
	$(GUARDED_V2_TEST) -run '$(SPEC_TESTS)' .
	$(GUARDED_V2_TEST) ./simd ./runtime
	$(NEHALEM_GO) -C test $(NEHALEM_TEST) -run '$(SPEC_TESTS)' .
	$(NEHALEM_GO) -C test $(NEHALEM_TEST) ./simd ./runtime ./gc
	go -C test test -vet=off -timeout 60m $(TESTFLAGS) ./targets -run 'CorpusOnNehalem|WithoutAVX' -whole-corpus

# Denying guards gives explicit code to every test that leaves the choice to Pith. Those that step through code install the
# signal handler, which would hide a fault from the others, so they get a process of their own.
EXPLICIT := PITH_TEST_DENY=guards
EXPLICIT_TEST = test -vet=off -timeout 60m $(TESTFLAGS)
STEPPING := EveryInstruction|NoInstruction|ThroughVeneers
EXPLICIT_ARM64 = $(EXPLICIT) QEMU_PAGESIZE=16384 $(ARM64_GO) -C test $(ARM64_TEST) -count=1
# What an emulator needs for each instance and each process is most of these.
EXPLICIT_SLOWEST := $(ARM64_SLOWEST)|OnAKernel

test-explicit-part:
	$(EXPLICIT),linux go -C test $(EXPLICIT_TEST) -run '$(SPEC_TESTS)' .
	$(EXPLICIT),plots go -C test $(EXPLICIT_TEST) -count=1 -run 'TestSpec$$/^memory_(grow|size)|TestCorpus$$/^sqlite$$' .
	$(EXPLICIT) go -C test $(EXPLICIT_TEST) -skip 'WithGuards|$(STEPPING)|$(EXPLICIT_SLOWEST)' ./runtime ./speculation
	$(EXPLICIT) go -C test $(EXPLICIT_TEST) -run '$(STEPPING)' ./runtime ./records
	$(EXPLICIT) go -C test $(EXPLICIT_TEST) -skip '$(STEPPING)' ./records -seeds 20
	$(EXPLICIT) go $(EXPLICIT_TEST) ./cmd/pith
	$(EXPLICIT_ARM64) -run 'TestStackSwitching|TestProposals|TestSpec$$/^(address|memory_(grow|trap|fill)|call|traps|try_table|struct)\.wast' .
	$(EXPLICIT_ARM64) -run 'Trap|Overflow|Preemption$$|TraceOf|Fiber|Index|Secret' -skip 'WithGuards|$(STEPPING)|$(EXPLICIT_SLOWEST)|Bounded' ./runtime ./speculation

test-explicit:
	$(EXPLICIT),linux go -C test $(EXPLICIT_TEST) -run '$(SPEC_TESTS)' .
	$(EXPLICIT),plots go -C test $(EXPLICIT_TEST) -count=1 -run 'TestSpec$$/^memory_(grow|size)|TestCorpus$$/^sqlite$$' .
	$(EXPLICIT) go -C test $(EXPLICIT_TEST) .
	$(EXPLICIT) go -C test $(EXPLICIT_TEST) -skip 'WithGuards|$(STEPPING)|GDB' \
		./runtime ./gc ./records ./simd ./speculation ./images ./symbolize ./traps ./tools ./wasi
	$(EXPLICIT) go -C test $(EXPLICIT_TEST) -run '$(STEPPING)' ./runtime ./records
	$(EXPLICIT) go $(EXPLICIT_TEST) . ./cmd/pith ./component ./wasi/... ./examples/...

test-arm64-explicit:
	$(EXPLICIT_ARM64) -run '$(SPEC_TESTS)' .
	$(EXPLICIT_ARM64) -skip 'WithGuards|$(STEPPING)|$(ARM64_SKIP)' ./runtime ./gc ./records ./speculation
	$(EXPLICIT_ARM64) -run '$(STEPPING)' ./runtime ./records
	$(EXPLICIT) QEMU_PAGESIZE=16384 go -C test $(EXPLICIT_TEST) -count=1 ./targets -run TestCorpusOnArm64 -whole-corpus

# Wine has no symbolic links and no go command, and Go can make no UDP socket there.
WINE_TEST = $(CURDIR)/test/wine/go-test -vet=off -timeout 60m $(TESTFLAGS)
WINE_SKIP := WithGuards|WithLinks|UDP|TestEmbeddingExample|TestGoCommand|TestGoReactor

test-windows-part:
	cd test && $(WINE_TEST) -run 'TestStackSwitching|TestProposals|TestLegacyExceptions|TestSpec$$/^(address|memory_(grow|trap|fill)|call|traps|linking|struct)\.wast' .
	cd test && $(WINE_TEST) -run 'BusyHost|Preemption$$|KindsOfTrap|TraceOf|GosProfiler|ProfileKeeps|Alloc' ./runtime
	$(WINE_TEST) -skip '$(WINE_SKIP)' ./wasi
	$(WINE_TEST) -run 'TestScripts/^(access|references)$$' ./cmd/pith

test-windows:
	cd test && $(WINE_TEST) -run '$(SPEC_TESTS)|TestCorpus$$' .
	cd test && $(WINE_TEST) -skip '$(WINE_SKIP)' ./runtime ./records ./speculation ./wasi
	$(WINE_TEST) -skip '$(WINE_SKIP)' ./component ./wasi/... ./cmd/pith ./internal/sys ./internal/vm/... ./internal/launch ./internal/atomicfile
	cd test/dropin && $(WINE_TEST) -short -skip '$(WINE_SKIP)' . ./scenario

# Each run starts at a new seed. FUZZFLAGS can give -seed, -programs, -time, -workers, -target, -checks and -processor.
fuzz:
	CGO_ENABLED=1 go -C test test ./differential -run 'TestGeneratedPrograms$$' -v -timeout 0 -artifacts \
		-seed "$$(date +%s)000000" -programs 200000 $(FUZZFLAGS)

fuzz-faults:
	CGO_ENABLED=1 go -C test run ./cmd/plant $(FAULTS)

# Each is a package's folder and a target in it. Minimising what is interesting would take most of the time.
FUZZERS ?= internal/wasm:FuzzValidate test/parsers:FuzzCompile internal/debuginfo/source:FuzzSource \
	internal/image:FuzzLoad test/parsers:FuzzImageRecords internal/frametable:FuzzTables \
	test/parsers:FuzzDebugRecords symbolize:FuzzLog test/components:FuzzComponent internal/pgo:FuzzFile
FUZZTIME ?= 10m

fuzz-parsers:
	@status=0; for f in $(FUZZERS); do echo "== $$f"; \
		go -C $${f%:*} test -run '^$$' -fuzz "^$${f#*:}$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 0 $(TESTFLAGS) || status=1; \
	done; exit $$status

# Other projects' own tests, on wazero and on the stand-in. LIBRARIES chooses some by name.
.PHONY: test-dropin test-dropin-part
test-dropin:
	go -C test/dropin run ./cmd/libraries $(LIBRARIES)

test-dropin-part:
	go -C test/dropin run ./cmd/libraries -quick

test-modes:
	go -C test test $(TESTFLAGS) -timeout 30m -run "TestRecord|ForSize" . -all-modes

# Components from real toolchains. JCO is the command of npm's @bytecodealliance/jco 1.42.0.
JCO ?= jco
test-jco:
	PITH_JCO='$(JCO)' go -C test test $(TESTFLAGS) -timeout 30m -tags jco -run Real ./components

# Go's own tests of what a guest gets from its host.
test-wasi-go: build
	GOOS=wasip1 GOARCH=wasm go test -count=1 $(TESTFLAGS) -exec "'$(CURDIR)/bin/pith' run --dir / --env PWD --env PATH" \
		os io/fs syscall time path/filepath

test-wasi-suite: build
	go -C test run ./cmd/wasisuite "$(CURDIR)/bin/pith" "$(abspath $(or $(WASI_TESTSUITE),$(error set WASI_TESTSUITE to a checkout)))"

STRESS ?= 5m

stress:
	go -C test test -race -count=1 -v -timeout 0 ./runtime -run TestBusyHostOnAKernel -stress $(STRESS)

stress-serve:
	go -C test test -count=1 -v -timeout 0 ./components -run TestABusyServer -stress $(STRESS)

# Each module is linted for this machine, and then those of its packages that have other files on the other processor.
OTHER_ARCH = $(if $(filter arm64,$(shell go env GOHOSTARCH)),amd64,arm64)
PACKAGE_FILES = list -f '{{.Dir}} {{.GoFiles}} {{.TestGoFiles}} {{.XTestGoFiles}}' ./...

lint:
	@status=0; for m in $(MODULES); do (cd $$m && golangci-lint run ./...) || status=1; done; \
	for m in . test; do (cd $$m && export CGO_ENABLED=0 && \
		dirs=$$({ go $(PACKAGE_FILES); GOARCH=$(OTHER_ARCH) go $(PACKAGE_FILES); } | sort | uniq -u | cut -d' ' -f1 | uniq) && \
		GOARCH=$(OTHER_ARCH) golangci-lint run $$dirs) || status=1; done; exit $$status

CROSS := darwin/amd64 darwin/arm64 freebsd/amd64 freebsd/arm64 linux/amd64 linux/arm64 windows/amd64 windows/arm64

# Everything must build and pass go vet for each target of internal/dist,
# without cgo, but for bench/, which links Wasmtime. With -trimpath, test/release finds these packages compiled.
# wazero's interface has methods such as ReadByte with other signatures than the standard library's.
cross:
	@status=0; for t in $(or $(TARGETS),$(CROSS)); do for m in . wazero test; do echo "== $$m for $$t"; \
		export CGO_ENABLED=0 GOOS=$${t%/*} GOARCH=$${t#*/}; \
		go -C $$m build -trimpath ./... && go -C $$m vet -trimpath $$([ $$m = wazero ] && echo -stdmethods=false) ./... || status=1; \
	done; done; exit $$status

# TARGETS chooses some of the archives, as in "linux/amd64 darwin/arm64".
dist:
	go run ./internal/dist dist $(TARGETS)

bench:
	go -C bench run . $(BENCHFLAGS)

corpus:
	bench/corpus/build "$(PITH_CORPUS_DIR)"
