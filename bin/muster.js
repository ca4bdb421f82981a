#!/bin/sh
// 2>/dev/null; exec node -- "$0" "$@"
// The shell runs the line above, and Node skips it. Without `--`, Node would read the file that Muster's own
// `--env-file` names, and obey its NODE_OPTIONS.
import '../dist/bundle/main.js';
