// Package bundles tests pith-run, and the executables that pith bundle makes for every target.
package bundles
