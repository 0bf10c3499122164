// Package contextkey has the keys under which the experimental packages put their settings in a context.
package contextkey

import "context"

// A Key is one of those.
type Key int

// The comments give the types of the values.
const (
	MemoryAllocator Key = iota // experimental.MemoryAllocator
	CloseNotifier              // experimental.CloseNotifier
	ImportResolver             // experimental.ImportResolver
	ListenerFactory            // experimental.FunctionListenerFactory
	Workers                    // int
	Listeners                  // []string, of TCP addresses
)

// Value returns the setting, or a zero T.
func Value[T any](ctx context.Context, key Key) (value T) {
	if ctx != nil {
		value, _ = ctx.Value(key).(T)
	}
	return value
}
