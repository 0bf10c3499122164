package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
)

// Disassemble writes the machine code of the functions that have the given index or name.
func (f *File) Disassemble(ctx context.Context, out io.Writer, query string) error {
	c, err := f.code(ctx)
	if err != nil {
		return err
	}
	if c.image == nil {
		return fmt.Errorf("%s is a debug file, which has no code: inspect its image", f.path)
	}
	found, err := c.find(query)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(out)
	for i, fn := range found {
		if i > 0 {
			fmt.Fprintln(w)
		}
		c.disassemble(w, fn)
	}
	return w.Flush()
}

func (c *code) disassemble(w io.Writer, f function) {
	end := c.end(f)
	fmt.Fprintf(w, "%s: %d bytes\n", c.title(f.index), end-f.start)
	lastOrigin, width := "", encodingWidths[c.image.Target.Arch()]
	for at := f.start; at < end; {
		rest := c.image.Program.Code[at:end]
		inst := disassemblers[c.image.Target.Arch()](rest, address(at))
		var notes []string
		if inst.HasTarget {
			if name := c.callee(inst.Target - image.CodeAddress); name != "" {
				notes = append(notes, name)
			} else if inst.Hidden {
				notes = append(notes, fmt.Sprintf("%#x", inst.Target))
			}
		}
		if f.spans != nil {
			if origin := c.origin(at, frametable.Plain); origin != lastOrigin {
				notes, lastOrigin = append(notes, origin), origin
			}
		}
		line := fmt.Sprintf("%8x  %-*x  %s", address(at), width, rest[:inst.Length], inst.Text)
		if notes != nil {
			line = fmt.Sprintf("%-*s ; %s", width+56, line, strings.Join(notes, "; "))
		}
		fmt.Fprintln(w, line)
		at += uint32(inst.Length)
	}
}

// ListFrames writes the places at which a stack walk can stop, with the frames there. With a
// query, it does so only for the functions that have that index or name.
func (f *File) ListFrames(ctx context.Context, out io.Writer, query string) error {
	c, err := f.code(ctx)
	if err != nil {
		return err
	}
	funcs := c.funcs
	if query != "" {
		if funcs, err = c.find(query); err != nil {
			return err
		}
	}
	w := bufio.NewWriter(out)
	switch {
	case c.debug != nil:
		c.listSites(w, funcs)
	case len(c.image.Frames) == 0:
		return fmt.Errorf("the image has no frame table, and its debug file is not at %s.debug", f.path)
	case query != "":
		return errors.New("an image's own table does not tell which function a site is in: that takes the debug file")
	default:
		c.listImageTable(w)
	}
	return w.Flush()
}

// listSites gives each site the address that a trace does: a call's is its return address.
func (c *code) listSites(w io.Writer, funcs []function) {
	var unpacked frametable.Function
	for _, f := range funcs {
		f.spans.Unpack(&unpacked)
		fmt.Fprintf(w, "%s: %#x, %d bytes\n", c.title(f.index), address(f.start), unpacked.Size)
		for i, span := range unpacked.Spans {
			kind, at := "trap", span.Start
			switch span.Kind {
			case frametable.Plain:
				continue
			case frametable.Call:
				kind, at = "call", unpacked.SpanEnd(i)
			}
			fmt.Fprintf(w, "%8x  %s  %s\n", address(f.start+at), kind, c.origin(f.start+unpacked.SitePC(i), span.Kind))
		}
	}
}

// listImageTable has no addresses for sites, since the table only tells them apart.
func (c *code) listImageTable(w io.Writer) {
	table, _ := frametable.ReadCompact(c.image.Frames)
	if c.complete {
		fmt.Fprintln(w, "Functions:")
		for _, f := range c.funcs {
			fmt.Fprintf(w, "%8x  %s\n", address(f.start), c.title(f.index))
		}
	}
	if table.Layers()&(frametable.Calls|frametable.Traps) == 0 {
		return
	}
	fmt.Fprintln(w, "Sites, in address order:")
	for frames := range table.Sites() {
		parts := make([]string, len(frames))
		for i, f := range frames {
			described := c.resolver.Describe(f)
			parts[i] = c.place(f.Func, f.HasFunc, described.Offset, described.HasOffset)
		}
		fmt.Fprintf(w, "  %s\n", strings.Join(parts, ", inlined at "))
	}
}
