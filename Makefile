PYTHON_TOOLS := target/python-tools

.PHONY: test setup lint bench fuzz packages aarch64

# Everything that CI checks.
test: lint
	cargo test --workspace --locked
	$(PYTHON_TOOLS)/bin/pytest -q -rs -p no:cacheprovider tests/peers

lint: setup
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(PYTHON_TOOLS)/bin/ruff check .
	$(PYTHON_TOOLS)/bin/ruff format --check .
	$(PYTHON_TOOLS)/bin/mypy

setup:
	scripts/setup.sh $(PYTHON_TOOLS)

# Run it while the machine is otherwise idle.
bench:
	scripts/install-packages.sh python3 dnsjit zstd time openssl bind9-utils knot-dnssecutils \
		dnsperf nsd unbound
	cargo build --release --locked
	python3 scripts/benchmark.py

# Five minutes for each parser.
fuzz:
	scripts/install-packages.sh build-essential python3 zstd
	python3 scripts/fuzz.py

# Builds the packages into dist/, and runs the demo from each.
packages:
	scripts/check-packages.sh

aarch64:
	scripts/check-aarch64.sh
