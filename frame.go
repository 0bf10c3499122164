package pith

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/trace"
	"github.com/pithwasm/pith/internal/vm"
)

// A Frame is one call on a guest's stack. A field that is not known has its zero value.
//
//	Host     bool    the call of a host function, whose Name is its import's "module.name"
//	BuildID  string  the image's build ID, in hexadecimal
//	Address  uint32  the place in the image's code, as its ELF file and its debug file count
//	Exact    bool    Address is the instruction that trapped or was interrupted, not a return address
//	Func     uint32  the function's index in its module, if HasFunc is set
//	HasFunc  bool
//	Offset   uint32  the instruction's offset in the .wasm file
//	Name     string  the function's name
//	File     string  with Line and Column, the position in the source
//	Inlined          not zero if the call was inlined into the next frame's function
//
// A guest's frame always has a BuildID and an Address, from which its debug file gives the rest.
// The other fields are set as far as the image's own tables give them.
type Frame = trace.Frame

// describeStack looks up a stack's frames in their images.
func describeStack(stack *vm.Segment) trace.Trace {
	var t trace.Trace
	// A deep stack has few distinct frames.
	described := make(map[vm.Frame][]Frame)
	for ; stack != nil; stack = stack.Outer {
		for _, f := range stack.Frames {
			frames, ok := described[f]
			switch {
			case ok:
			case f.Module == nil:
				frames = []Frame{hostFrame(f)}
			default:
				img := f.Module.Owner().(*Image)
				frames = img.guestFrames(f)
				t.Images = img.appendDescription(t.Images)
			}
			described[f] = frames
			t.Frames = append(t.Frames, frames...)
		}
	}
	return t
}

func hostFrame(f vm.Frame) Frame {
	if f.Import == nil {
		return Frame{Host: true}
	}
	return Frame{Host: true, Name: f.Import.Module + "." + f.Import.Name, Func: f.Import.Index, HasFunc: true}
}

// appendDescription adds the image to a trace's list, unless it is there.
func (img *Image) appendDescription(images []trace.Image) []trace.Image {
	id := img.BuildID()
	if slices.ContainsFunc(images, func(known trace.Image) bool { return known.BuildID == id }) {
		return images
	}
	return append(images, trace.Image{BuildID: id, Version: img.file.Version, Options: strings.Fields(img.file.Options)})
}

// guestFrames returns the calls that one native frame holds, innermost first.
func (img *Image) guestFrames(native vm.Frame) []Frame {
	raw := Frame{BuildID: img.BuildID(), Address: image.CodeAddress + native.Offset, Exact: native.Kind != frametable.Call}
	if !raw.Exact {
		raw.Address++ // The lookup takes the call's last byte, and a trace shows the return address.
	}
	return trace.Expand(raw, img.resolve(native.Offset, native.Kind))
}
