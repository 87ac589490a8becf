PREFIX ?= /usr/local
TARGET := $(or $(CARGO_TARGET_DIR),target)
BUILD := $(TARGET)/release

# GStreamer does not search /usr/local, so with the default prefix the plugin goes among the system's own.
ifneq ($(filter /usr /usr/local,$(PREFIX)),)
PLUGINDIR ?= $(shell pkg-config --variable=pluginsdir gstreamer-1.0)
else ifeq ($(PREFIX),$(HOME)/.local)
PLUGINDIR ?= $(PREFIX)/share/gstreamer-1.0/plugins
else
PLUGINDIR ?= $(PREFIX)/lib/gstreamer-1.0
endif

.PHONY: build demo setup lint test bench install uninstall

build:
	scripts/setup.sh build
	cargo build --release --locked

demo: build
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ]; then \
		$(BUILD)/syncview media/left.mp4 media/right.mp4; \
	else \
		echo "There is no display, so the demo goes into a file."; \
		$(BUILD)/syncview media/left.mp4 media/right.mp4 --labels -y -o $(TARGET)/demo.mp4; \
	fi

setup:
	scripts/setup.sh test

lint: setup
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked -p syncview --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps

test: lint
	cargo test --locked --no-fail-fast
	$(TARGET)/debug/examples/camera_imu | tail -n 1 | grep '\[8, 3\]'
	$(TARGET)/debug/examples/pushed | tail -n 1 | grep 'set 179'

bench: setup build
	cargo build --release --locked --examples
	scripts/bench.sh $(BUILD)

# Under sudo, cargo is not on the path: build first as yourself.
install:
	@if command -v cargo >/dev/null; then $(MAKE) build; fi
	install -D -m 755 $(BUILD)/syncview "$(DESTDIR)$(PREFIX)/bin/syncview"
	install -D -m 644 $(BUILD)/libgstsyncview.so "$(DESTDIR)$(PLUGINDIR)/libgstsyncview.so"
	@echo "If gst-inspect-1.0 syncview finds nothing, add $(PLUGINDIR) to GST_PLUGIN_PATH."

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/syncview" "$(DESTDIR)$(PLUGINDIR)/libgstsyncview.so"
