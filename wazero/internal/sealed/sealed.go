// Package sealed keeps other modules from implementing the interfaces of package api, but by embedding one.
package sealed

// WazeroOnly is embedded in those interfaces.
type WazeroOnly interface{ wazeroOnly() }

// WazeroOnlyType is embedded in what implements them.
type WazeroOnlyType struct{}

func (WazeroOnlyType) wazeroOnly() {}
