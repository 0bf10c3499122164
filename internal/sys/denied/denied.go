// Package denied lets tests make this machine seem to lack something, so that Pith chooses another kind of code.
package denied

import "slices"

// List has levels of the processor, or Guards. Only tests may set it, before they use Pith.
var List []string

// Guards stands for all that guarded code needs.
const Guards = "guards"

// Has reports whether something is denied.
func Has(name string) bool { return slices.Contains(List, name) }
