// Package denied lets tests make this machine seem to lack something, so that Pith chooses another kind of code.
package denied

import "slices"

// List has levels of the processor, Guards, Linux or Plots. Only tests may set it, before they use Pith.
var List []string

const (
	// Guards stands for all that guarded code needs. Without it, no target gets such code unless that is asked for.
	Guards = "guards"
	// Linux stands for what explicit code uses only there. Without it, Linux runs the code of macOS and FreeBSD.
	Linux = "linux"
	// Plots stands for room to grow in place. Without it, the memories and heaps of explicit code move.
	Plots = "plots"
)

// Has reports whether something is denied.
func Has(name string) bool { return slices.Contains(List, name) }
