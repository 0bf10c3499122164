package symbolize

import (
	"sync"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
)

// symbolsOf returns the symbols of a build by Pith.
func symbolsOf(layout *debuginfo.Layout, resolver *debuginfo.Resolver) symbols {
	sym := symbols{resolver: resolver, stubs: layout.Stubs}
	if options, err := build.ParseOptions(layout.Options); err == nil && options.Frames != build.FramesNative {
		sym.bodies = sync.OnceValue(layout.Bodies)
	}
	return sym
}

// recordedCall returns the call that a recorded frame stands for, from its offset alone. It returns
// none for a twin, whose code section may lie elsewhere in its file: there the address must serve.
func (sym *symbols) recordedCall(fileOffset uint32) []debuginfo.Frame {
	if sym.bodies == nil || sym.twin {
		return nil
	}
	offset, ok := sym.resolver.CodeOffset(fileOffset)
	if !ok {
		return nil
	}
	f, ok := sym.bodies().FuncAt(offset)
	if !ok {
		return nil
	}
	return []debuginfo.Frame{sym.resolver.Describe(frametable.Frame{Func: f, HasFunc: true, Offset: offset, HasOffset: true})}
}
