// Package scenario has tests that must pass both on the stand-in and on wazero. Package dropin runs them on the latter.
package scenario
