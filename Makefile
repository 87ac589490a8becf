PREFIX ?= /usr/local
TARGET := $(or $(CARGO_TARGET_DIR),target)
BUILD := $(TARGET)/release
VENV := $(TARGET)/venv
# Programs look for ONNX Runtime in ../lib/syncview.
RUNTIME := lib/syncview
SHARE = $(DESTDIR)$(PREFIX)/share

# GStreamer does not search /usr/local, so with the default prefix the plugin goes among the system's own.
ifneq ($(filter /usr /usr/local,$(PREFIX)),)
PLUGINDIR ?= $(shell pkg-config --variable=pluginsdir gstreamer-1.0)
else ifeq ($(PREFIX),$(HOME)/.local)
PLUGINDIR ?= $(PREFIX)/share/gstreamer-1.0/plugins
else
PLUGINDIR ?= $(PREFIX)/lib/gstreamer-1.0
endif

.PHONY: build build-python demo packages setup lint lint-rust lint-python test test-slow features semver
.PHONY: ptx gpu-check bench soak deb wheel test-wheel test-newest test-installing install install-built uninstall

build:
	scripts/setup.sh build
	scripts/onnxruntime.sh $(TARGET)/$(RUNTIME) || echo "Without ONNX Runtime everything works but running models."
	cargo build --release --locked

# The Python module, and the program that goes with it into a wheel.
build-python:
	scripts/setup.sh build
	cargo build --profile python --workspace --locked

demo: build
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then \
		$(BUILD)/syncview media/left.mp4 media/right.mp4; \
	else \
		echo "There is no display, so the demo goes into a file."; \
		$(BUILD)/syncview media/left.mp4 media/right.mp4 --labels -y -o $(TARGET)/demo.mp4; \
	fi

packages:
	scripts/setup.sh test

setup: packages
	scripts/onnxruntime.sh $(TARGET)/$(RUNTIME)
	cmp -s scripts/requirements.txt $(VENV)/requirements.txt || { python3 -m venv $(VENV) && \
		$(VENV)/bin/pip install --quiet -r scripts/requirements.txt && cp scripts/requirements.txt $(VENV); }

# Python's tools are installed while Rust is checked.
lint: packages
	$(MAKE) lint-python & $(MAKE) lint-rust; status=$$?; wait $$! && exit $$status

lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p syncview --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps

lint-python: setup
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	$(VENV)/bin/python scripts/ptx.py --check
	$(VENV)/bin/python scripts/imports.py

test: lint
	scripts/test.sh
	scripts/test.sh --doc

# What is slow by nature.
test-slow: setup features semver
	scripts/test.sh --profile slow
	$(MAKE) test-wheel

# Each feature builds alone. `make lint` covers all of them together, and none.
features: packages
	for feature in ffmpeg cuda infer vmaf cli; do \
		cargo clippy --locked -p syncview --no-default-features --features $$feature -- -D warnings || exit; \
	done

semver: packages
	scripts/semver.sh $(TARGET)

ptx: setup
	$(VENV)/bin/python scripts/ptx.py

gpu-check: setup
	scripts/setup.sh gpu-check
	cargo build --release --locked --bin syncview --example gpu_check
	scripts/gpu-check.sh $(TARGET)

bench: setup build build-python
	scripts/setup.sh bench
	cargo build --release --locked --examples
	scripts/bench.sh $(BUILD)

soak: setup build
	scripts/bench.sh $(BUILD) soak

deb: build
	scripts/deb.sh $(TARGET)

wheel: build-python
	scripts/setup.sh wheel
	scripts/wheel.sh $(TARGET)

# The module's CUDA test builds the stand-in driver, on which the wheel is tried too.
test-wheel: setup wheel
	scripts/test.sh --test module cuda
	scripts/test-wheel.sh $(TARGET)

# These two build everything again, and need tools that `make setup` does not install.
test-newest: setup
	scripts/newest.sh $(TARGET)

test-installing:
	scripts/clean-system.sh $(TARGET)/clean-system

# Under sudo, cargo is not on the path: build first as yourself.
install:
	@if command -v cargo >/dev/null; then $(MAKE) build; fi
	@$(MAKE) --no-print-directory install-built
	@echo "If gst-inspect-1.0 syncview finds nothing, add $(PLUGINDIR) to GST_PLUGIN_PATH."

install-built:
	install -D -m 755 $(BUILD)/syncview "$(DESTDIR)$(PREFIX)/bin/syncview"
	install -D -m 644 $(BUILD)/libgstsyncview.so "$(DESTDIR)$(PLUGINDIR)/libgstsyncview.so"
	[ ! -d $(TARGET)/$(RUNTIME) ] || install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(RUNTIME)" $(TARGET)/$(RUNTIME)/*
	$(BUILD)/syncview help-files "$(SHARE)"

uninstall:
	rm -rf "$(DESTDIR)$(PREFIX)/$(RUNTIME)"
	rm -f "$(DESTDIR)$(PREFIX)/bin/syncview" "$(DESTDIR)$(PLUGINDIR)/libgstsyncview.so"
	rm -f "$(SHARE)"/man/man1/syncview.1 "$(SHARE)"/man/man1/syncview-*.1 "$(SHARE)"/zsh/site-functions/_syncview
	rm -f "$(SHARE)"/bash-completion/completions/syncview "$(SHARE)"/fish/vendor_completions.d/syncview.fish
