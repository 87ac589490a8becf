#!/bin/sh
# A wrapper for rustc in test builds. A profile optimises all of a package's targets or none, and only the library and
# the rendering tests loop over pixels.
case " $* " in
*" src/lib.rs "* | *" tests/rendering/main.rs "*) exec "$@" ;;
*) exec "$@" -C opt-level=0 ;;
esac
