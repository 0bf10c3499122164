//go:build !linux

package wasi_test

import "testing"

// onEachKernel runs a test in the one way that there is to resolve paths.
func onEachKernel(t *testing.T, test func(*testing.T)) { test(t) }
