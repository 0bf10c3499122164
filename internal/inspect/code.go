package inspect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/wasm"
)

// code is all that a file tells about its machine code.
type code struct {
	*File
	resolver *debuginfo.Resolver
	// funcs are the functions whose place is known, in address order.
	funcs []function
	// complete says that funcs has all of them.
	complete bool
	exports  []wasm.Export
}

// function is a function's place in the code.
type function struct {
	index wasm.FuncIndex
	start uint32
	// spans is set if there is a debug file.
	spans frametable.Packed
}

// code finds the functions through the debug file, or else the image's frame table, or else its
// list of the functions that can be referred to.
func (f *File) code(ctx context.Context) (*code, error) {
	if err := f.loadCode(ctx); err != nil {
		return nil, err
	}
	c := &code{File: f}
	if f.image != nil {
		c.exports = f.image.Program.Exports
	}
	if f.debug != nil {
		c.resolver, c.complete = &f.debug.Resolver, true
		for i := range f.debug.Frames.Len() {
			placed := f.debug.Frames.Func(i)
			c.funcs = append(c.funcs, function{placed.Frames.Index(), placed.Start, placed.Frames})
		}
		return c, nil
	}
	c.resolver = debuginfo.ForImage(f.image)
	table, _ := frametable.ReadCompact(f.image.Frames)
	for start, index := range table.Funcs() {
		c.funcs = append(c.funcs, function{index: index, start: start})
	}
	c.complete = table.Layers()&frametable.Funcs != 0
	if !c.complete {
		for _, referred := range f.image.Program.Funcs {
			if !c.imported(referred.Index) && referred.Target >= f.image.Program.FunctionsStart {
				c.funcs = append(c.funcs, function{index: referred.Index, start: referred.Target})
			}
		}
		slices.SortStableFunc(c.funcs, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	}
	return c, nil
}

func (c *code) imported(index wasm.FuncIndex) bool {
	return c.image != nil && slices.ContainsFunc(c.image.Program.Imports, func(im wasm.Import) bool {
		return im.Kind == wasm.ExternFunc && im.Index == uint32(index)
	})
}

func (c *code) ownName(index wasm.FuncIndex) string {
	if c.resolver.Source == nil {
		return ""
	}
	return c.resolver.Source.FuncName(index)
}

// name returns a function's own name, or else one that it is exported by, or "".
func (c *code) name(index wasm.FuncIndex) string {
	if name := c.ownName(index); name != "" {
		return name
	}
	for _, ex := range c.exports {
		if ex.Kind == wasm.ExternFunc && ex.Index == uint32(index) {
			return ex.Name
		}
	}
	return ""
}

// title returns a function's index and name, ready to print.
func (c *code) title(index wasm.FuncIndex) string {
	return strings.TrimSpace(fmt.Sprintf("function %d %s", index, printable.String(c.name(index))))
}

// find returns the functions that have the given index, export name or name. An index comes
// first, so that every function can be asked for.
func (c *code) find(query string) ([]function, error) {
	index, err := strconv.ParseUint(query, 10, 32)
	if err != nil {
		i := slices.IndexFunc(c.exports, func(ex wasm.Export) bool { return ex.Kind == wasm.ExternFunc && ex.Name == query })
		if i < 0 {
			return c.findByName(query)
		}
		index = uint64(c.exports[i].Index)
	}
	f := wasm.FuncIndex(index)
	i := slices.IndexFunc(c.funcs, func(fn function) bool { return fn.index == f })
	switch {
	case i >= 0:
		return c.funcs[i : i+1], nil
	case c.imported(f):
		return nil, fmt.Errorf("function %d is imported, so it has no code here", f)
	case c.debug != nil:
		return nil, fmt.Errorf("function %d has no code of its own: %s", f, c.fate(func(callee wasm.FuncIndex) bool { return callee == f }))
	case c.complete:
		return nil, fmt.Errorf("function %d has no code of its own: it does not exist, is never called, or is inlined everywhere", f)
	}
	return nil, fmt.Errorf("the image does not say where function %d is: that takes its debug file, %s.debug", f, c.path)
}

func (c *code) findByName(name string) ([]function, error) {
	var found []function
	for _, f := range c.funcs {
		if c.ownName(f.index) == name {
			found = append(found, f)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case c.debug == nil:
		return nil, fmt.Errorf("no function is named %q in the image: other names are in its debug file, %s.debug", name, c.path)
	}
	isNamed := func(callee wasm.FuncIndex) bool { return c.ownName(callee) == name }
	return nil, fmt.Errorf("no function with code of its own is named %q: %s", name, c.fate(isNamed))
}

// fate says what became of a function that has no code of its own. It needs the debug file.
func (c *code) fate(is func(wasm.FuncIndex) bool) string {
	var spans frametable.Function
	for _, f := range c.funcs {
		f.spans.Unpack(&spans)
		if slices.ContainsFunc(spans.Inlines, func(in frametable.Inline) bool { return is(in.Callee) }) {
			return "it is inlined wherever it is called, as in " + c.title(f.index)
		}
	}
	return "it does not exist, or all of its code was dropped"
}

// end returns the offset at which a function's code ends. Without a debug file, that is where the
// next one sets up its frame, so padding and veneers are included.
func (c *code) end(f function) uint32 {
	p := c.image.Program
	if f.spans != nil {
		return min(f.start+f.spans.Size(), p.ConstantsStart)
	}
	at := f.start
	for at < p.ConstantsStart {
		at += uint32(disassemblers[c.image.Target.Arch()](p.Code[at:p.ConstantsStart], at).Length)
		if bytes.HasPrefix(p.Code[at:], []byte(c.image.Target.Processor().FrameSetup)) {
			break
		}
	}
	return at
}

// symbol returns the name of the function or stub that starts at an offset, or "".
func (c *code) symbol(offset uint32) string {
	if i, ok := slices.BinarySearchFunc(c.funcs, offset, func(f function, offset uint32) int {
		return cmp.Compare(f.start, offset)
	}); ok {
		return c.title(c.funcs[i].index)
	}
	if c.debug != nil {
		if i := slices.IndexFunc(c.debug.Stubs, func(s debuginfo.Stub) bool { return s.Start == offset }); i >= 0 {
			return printable.String(c.debug.Stubs[i].Name)
		}
	}
	return ""
}

// callee is like symbol, but looks through a veneer.
func (c *code) callee(offset uint32) string {
	code, target := c.image.Program.Code, c.image.Target
	code = code[min(int(offset), len(code)):]
	if !target.Processor().IsVeneer(code) {
		return c.symbol(offset)
	}
	to := disassemblers[target.Arch()](code, address(offset)).Target
	return cmp.Or(c.symbol(to-image.CodeAddress), fmt.Sprintf("%#x", to)) + ", through a veneer"
}

// origin describes where the code at an offset came from: the wasm offset and source line, and
// then the calls that were inlined to get there.
func (c *code) origin(pc uint32, kind frametable.SpanKind) string {
	frames := c.resolver.Resolve(pc, kind)
	parts := make([]string, len(frames))
	for i, f := range frames {
		parts[i] = c.place(f.Func, f.HasFunc && i < len(frames)-1, f.Offset, f.HasOffset)
		if len(f.Source) > 0 && f.Source[0].File != "" {
			parts[i] += fmt.Sprintf(" at %s:%d", printable.String(f.Source[0].File), f.Source[0].Line)
		}
	}
	return strings.Join(parts, ", inlined at ")
}

// place describes an offset in the .wasm file, with as much as is known and wanted.
func (c *code) place(f wasm.FuncIndex, showFunc bool, offset uint32, hasOffset bool) string {
	text := "wasm ?"
	if hasOffset {
		text = fmt.Sprintf("wasm %#x", offset)
	}
	if showFunc {
		text += " in " + c.title(f)
	}
	return text
}

// address returns the ELF address of an offset in the code, which is what traces print.
func address(offset uint32) uint32 { return image.CodeAddress + offset }
