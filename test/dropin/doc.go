// Package dropin tests the stand-in for wazero. With wazero.mod in place of go.mod, this module uses wazero itself.
package dropin
