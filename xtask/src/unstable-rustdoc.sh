#!/bin/sh
# Lets a stable rustdoc write JSON. Set for all of Cargo, this variable would make most dependencies build again.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@"
