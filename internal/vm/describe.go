package vm

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
)

// SetResolver says where the module's frames are looked up from now on. A module needs one before
// any of its frames is described.
func (m *Module) SetResolver(r *debuginfo.Resolver) {
	m.resolver.Store(r)
}

// Describe looks up the stack's frames. It needs no lock, and works after their modules are closed.
func (stack *Segment) Describe() trace.Trace {
	var t trace.Trace
	// A deep stack has few distinct frames.
	described := make(map[Frame][]trace.Frame)
	for s := stack; s != nil; s = s.Outer {
		for _, f := range s.Frames {
			frames, ok := described[f]
			if !ok {
				frames = f.Describe()
				described[f] = frames
				if f.Module != nil {
					t.Images = f.Module.appendDescription(t.Images)
				}
			}
			t.Frames = append(t.Frames, frames...)
			if len(t.Frames) == len(frames) && f.Module != nil {
				t.Frames[0].Access = f.Module.resolver.Load().Access(frames[0].Offset)
			}
		}
	}
	return t
}

// Describe returns the calls that one native frame holds, innermost first.
func (f Frame) Describe() []trace.Frame {
	switch {
	case f.Boundary:
		return []trace.Frame{{FiberBoundary: true}}
	case f.Module == nil && f.Import == nil:
		return []trace.Frame{{Host: true}}
	case f.Module == nil:
		return []trace.Frame{{Host: true, Name: f.Import.Module + "." + f.Import.Name, Func: f.Import.Index, HasFunc: true, Values: f.record.valuesText()}}
	}
	raw := trace.Frame{BuildID: f.Module.image.BuildID.String(), Address: image.CodeAddress + f.Offset, Exact: f.Kind != frametable.Call}
	if !raw.Exact {
		raw.Address++ // The lookup takes the call's last byte, and a trace shows the return address.
	}
	if f.Module.recording.on {
		return f.describeRecord(raw)
	}
	return traces.Expand(raw, f.Module.resolver.Load().Resolve(f.Offset, f.Kind))
}

// appendDescription adds the module's image to a trace's list, unless it is there.
func (m *Module) appendDescription(images []trace.Image) []trace.Image {
	id := m.image.BuildID.String()
	if slices.ContainsFunc(images, func(known trace.Image) bool { return known.BuildID == id }) {
		return images
	}
	return append(images, trace.Image{BuildID: id, Version: m.image.Version, Options: strings.Fields(m.image.Options)})
}
