# Scenarios mostly wait on controllers, so more of them than there are cores run side by side.
export RUST_TEST_THREADS ?= 6

BIN := $(or $(CARGO_TARGET_DIR),target)/debug
SANDBOX := $(BIN)/capx-sandbox
CARGO := $(SANDBOX) with-openssl cargo
BINARIES := $(CARGO) build --workspace --bins
WITH_TOOLS := PATH="$$($(SANDBOX) path):$$PATH"

.PHONY: test demo installer binaries setup sandbox bench

# Runs every test. Those marked #[ignore] need CAPX_UPSTREAM.
test: installer
	@$(SANDBOX) setup -- $(BINARIES) --tests
ifdef CAPX_UPSTREAM
	$(WITH_TOOLS) CAPX_UPSTREAM=$(abspath $(CAPX_UPSTREAM)) $(CARGO) test --workspace --no-fail-fast -- --include-ignored
else
	$(WITH_TOOLS) $(CARGO) test --workspace --no-fail-fast
	@echo "Left out, because CAPX_UPSTREAM is not set:"
	@$(CARGO) test --quiet --workspace --tests -- --list --ignored | sed -n 's/\(.*\): test$$/  \1/p'
endif

# Rolls out a few commits on the sandbox, and cleans up. PICTURE=docs/status.svg also draws the README's picture.
demo: installer
	@$(SANDBOX) setup --sandbox-only -- sh -c '$(BINARIES) && $(BIN)/capx-demo --preview'
	$(BIN)/capx-demo $(PICTURE:%=--picture %)

# Builds the program that installs all else. With --workspace its dependencies get the features that the rest needs.
installer:
	@.ci/prerequisites
	cargo build --workspace --bin capx-sandbox

binaries: installer
	$(BINARIES)

# Fetches and builds the sandbox's programs, once, outside the checkout.
setup: installer
	$(SANDBOX) setup -- $(BINARIES)

# Runs a management cluster until Ctrl-C.
sandbox: installer
	$(SANDBOX) up

# Measures capx beside kubectl. CLUSTERS=100 sets the fleet's size, and ROWS=render,plan chooses rows.
# The binaries are built apart, as for a release: together, the plugin would get the sidecar's OpenSSL.
bench: installer
	$(CARGO) build --release --package kubectl-capx
	$(CARGO) build --release --package capx-sidecar
	$(CARGO) run --package capx-tests --bin capx-bench -- $(CLUSTERS:%=--clusters %) $(ROWS:%=--rows %)
