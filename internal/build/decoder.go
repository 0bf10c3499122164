package build

import (
	"context"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Decoder makes the module to compile from the bytes of a file. The meter may be nil.
type Decoder func(binary []byte, meter *budget.Meter) (*wasm.Module, error)

type decoderKey struct{}

// WithDecoder returns a context under which builds use d in place of wasm.DecodeMetered. That is how components
// get through pith.Compile, whose other callers link nothing for them.
func WithDecoder(ctx context.Context, d Decoder) context.Context {
	return context.WithValue(ctx, decoderKey{}, d)
}

func decoderOf(ctx context.Context) Decoder {
	if d, ok := ctx.Value(decoderKey{}).(Decoder); ok {
		return d
	}
	return wasm.DecodeMetered
}
