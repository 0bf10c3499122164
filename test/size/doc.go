// Package size tests "pith size" as its users meet it: through the command, its JSON and CSV,
// pprof, and the page in Chromium.
package size
