# docs/testing.md describes these targets.
PYTHON_TOOLS := target/python-tools
PYTHON := $(PYTHON_TOOLS)/bin/python
PYTEST := $(PYTHON) -m pytest -q -rs --numprocesses=auto --dist=worksteal

# The tests that read the third-party corpus are ignored or skipped where it is absent.
export DNSGAUGE_CORPUS ?= ../shared/corpus
WITH_CORPUS := $(if $(wildcard $(DNSGAUGE_CORPUS)/expected.tsv),--include-ignored)

# PyO3 then asks no interpreter, and is not compiled again whenever PATH differs.
test test-full lint test-programs: export PYO3_NO_PYTHON := 1

.PHONY: test test-full lint bench fuzz packages aarch64 portable
.PHONY: compiler test-programs test-tools full-tools

# Installing mostly waits for the network and the disk, so it runs beside the compiler.
test:
	$(MAKE) --no-print-directory -j2 test-programs test-tools
	$(MAKE) --no-print-directory lint
	cargo test --workspace --locked --tests -- $(WITH_CORPUS) --skip slow_
	$(PYTEST) -m 'not full'

# Everything that `make test` leaves out, and nothing that it runs.
test-full:
	$(MAKE) --no-print-directory -j2 test-programs full-tools
	$(PYTHON) -m mypy spark examples/size_sweep.py
	cargo clippy --locked --no-default-features -- -D warnings
	cargo clippy --workspace --examples --locked --features dnsgauge-fuzz/libfuzzer -- -D warnings
	cargo test --workspace --locked --tests -- $(WITH_CORPUS) slow_
	cargo test --workspace --locked --doc
	$(PYTEST) -m full

lint: test-tools
	cargo fmt --all --check
	cargo fmt --manifest-path examples/forecast/Cargo.toml --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

# Run it while the machine is otherwise idle.
bench:
	scripts/install-packages.sh build-essential python3 dnsjit zstd time openssl bind9-utils \
		knot-dnssecutils dnsperf nsd unbound
	command -v go >/dev/null || scripts/install-packages.sh golang-go
	cargo build --release --locked
	python3 scripts/benchmark.py

# Five minutes for each parser.
fuzz:
	scripts/install-packages.sh build-essential python3 zstd
	python3 scripts/fuzz.py

# Builds the packages into dist/, and runs the demo and the Python example from them.
packages:
	scripts/check-packages.sh

aarch64:
	scripts/check-aarch64.sh

# Cross-builds for FreeBSD and macOS.
portable:
	scripts/check-portable.sh

compiler:
	scripts/install-packages.sh build-essential

# This builds what `cargo test` would, and the Python module with the same features.
# MAKEFLAGS would limit Cargo to this Makefile's two jobs.
test-programs: compiler
	MAKEFLAGS= cargo build --workspace --locked --lib --tests

test-tools: compiler
	scripts/setup.sh $(PYTHON_TOOLS)

full-tools: compiler
	scripts/setup.sh $(PYTHON_TOOLS) --full
