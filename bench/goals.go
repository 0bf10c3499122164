package main

import "github.com/pithwasm/pith"

var smallImage = compiledWith("-O size", pith.CompileOptions{Optimize: "size"})

// measureGoals compares "pith build -O size" with the default.
func (s *session) measureGoals() []*table {
	sizes, times := s.compareKinds("Optimising for size", []*engineKind{plainImage, smallImage})
	return []*table{sizes.withMean(), times.withMean()}
}
