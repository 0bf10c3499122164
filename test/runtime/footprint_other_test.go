//go:build !windows && !(linux && (amd64 || arm64))

package runtime

// addSystems adds nothing here, so only what Go holds is measured.
func (*footprint) addSystems() {}
