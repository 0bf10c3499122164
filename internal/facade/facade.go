// Package facade lends to the other public packages what package pith keeps to itself. That package sets
// these, with nothing that every host does not link anyway.
package facade

import (
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/vm"
)

var (
	// Module returns what is behind a *pith.Image.
	Module func(image any) *vm.Module
	// Image returns a *pith.Image that can be looked at whatever its target.
	Image func(*image.Image) any
	// LendBytes is a func(component.In) []byte, which package component sets. It is View for one who keeps
	// nothing, and so lets the memory's pages be used again.
	LendBytes any
	// Error turns an error of package vm into that of the API.
	Error func(error) error
)
