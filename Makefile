# Scenarios mostly wait on controllers, so more of them than there are cores run side by side.
export RUST_TEST_THREADS ?= 6

BIN := $(or $(CARGO_TARGET_DIR),target)/debug
SANDBOX := $(BIN)/capx-sandbox
WITH_TOOLS := PATH="$$($(SANDBOX) path):$$PATH"

.PHONY: demo bench test binaries setup sandbox needs-demo needs-test

# Runs every test. Those marked #[ignore] need CAPX_UPSTREAM.
test: needs-test setup
ifdef CAPX_UPSTREAM
	$(WITH_TOOLS) CAPX_UPSTREAM=$(abspath $(CAPX_UPSTREAM)) cargo test --workspace --no-fail-fast -- --include-ignored
else
	$(WITH_TOOLS) cargo test --workspace --no-fail-fast
	@echo "Left out, because CAPX_UPSTREAM is not set:"
	@cargo test --quiet --workspace --tests -- --list --ignored | sed -n 's/\(.*\): test$$/  \1/p'
endif

# Rolls out a few commits on the sandbox, and cleans up. PICTURE=docs/status.svg also draws the README's picture.
demo: needs-demo binaries
	$(SANDBOX) setup --without-flux
	$(BIN)/capx-demo $(PICTURE:%=--picture %)

needs-demo needs-test:
	@.ci/prerequisites $(@:needs-%=%)

binaries:
	cargo build --workspace --bins

# Fetches and builds the sandbox's programs, once, outside the checkout.
setup: binaries
	$(SANDBOX) setup

# Runs a management cluster until Ctrl-C.
sandbox:
	cargo run --quiet --package capx-sandbox -- up

# Measures capx beside kubectl. CLUSTERS=100 sets the fleet's size, and ROWS=render,plan chooses rows.
bench:
	cargo build --release --package kubectl-capx --package capx-sidecar
	cargo run --package capx-tests --bin capx-bench -- $(CLUSTERS:%=--clusters %) $(ROWS:%=--rows %)
