package image

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// State is that of an instance at rest. It suits any image of the same module, whatever its target and options.
type State struct {
	Snapshot
	// MemoryPages and TableLens have the size of each memory and table.
	MemoryPages, TableLens []uint64
	Preloads               []Preload
	// DroppedData and DroppedElems list segments.
	DroppedData, DroppedElems []int
}

// CannotKeep returns the error for state that no snapshot can hold.
func CannotKeep(format string, args ...any) error { return cannotKeep(fmt.Sprintf(format, args...)) }

type cannotKeep string

func (e cannotKeep) Error() string { return "cannot take a snapshot: " + string(e) }

func (cannotKeep) Unwrap() error { return errors.ErrUnsupported }

// CheckSnapshot refuses a program whose instances share their state with others.
func (p *Program) CheckSnapshot() error {
	if p.Has(FeatureComponent) {
		return CannotKeep("this is a component, whose resources and handles the host holds")
	}
	for _, im := range p.Imports {
		if im.Kind == wasm.ExternMemory || im.Kind == wasm.ExternTable || im.Kind == wasm.ExternGlobal && p.Globals[im.Index].Mutable {
			return CannotKeep("the %v %q is imported from %q, so its contents are not the instance's own", im.Kind, im.Name, im.Module)
		}
	}
	for i, m := range p.Memories {
		if m.Shared {
			return CannotKeep("%s is shared, so other threads may be changing it", p.Describe(wasm.ExternMemory, i))
		}
	}
	return nil
}

// Describe names an entry of an index space in a message: by its export, if it has one.
func (p *Program) Describe(kind wasm.ExternKind, index int) string {
	for _, e := range p.Exports {
		if e.Kind == kind && int(e.Index) == index {
			return fmt.Sprintf("%v %q", kind, e.Name)
		}
	}
	return fmt.Sprint(kind, " ", index)
}

// AddMemory adds the next memory, and copies its contents.
func (s *State) AddMemory(pages uint64, contents []byte) error {
	l := Preload{Memory: wasm.MemoryIndex(len(s.MemoryPages))}
	zeros := make([]byte, 64<<10) // Comparing is many times faster than looking for a byte that is not zero.
	for at := 0; at < len(contents); at += len(zeros) {
		if chunk := contents[at:min(at+len(zeros), len(contents))]; !bytes.Equal(chunk, zeros[:len(chunk)]) {
			l.storeNonzero(uint64(at), chunk, zeros[:preloadZeros], math.MaxUint32)
		}
		if uint64(len(l.stored)) > math.MaxUint32 {
			return CannotKeep("memory %d holds more than the 4 GiB that an image can", l.Memory)
		}
	}
	s.MemoryPages = append(s.MemoryPages, pages)
	if l.Size > 0 {
		s.Preloads = append(s.Preloads, l)
	}
	return nil
}

// initializeExport is what WASI's hosts call in each new instance that has it, and must be called only once.
const initializeExport = "_initialize"

// WithState returns an image with the same code and build ID, whose instances start in s. The two share no memory.
func (img *Image) WithState(s *State) (*Image, error) {
	p := *img.Program
	p.Snapshot, p.Preloads, p.HasStart = &s.Snapshot, s.Preloads, false
	p.Exports = slices.DeleteFunc(slices.Clone(p.Exports), func(e wasm.Export) bool { return e.Kind == wasm.ExternFunc && e.Name == initializeExport })
	p.Memories, p.Tables, p.Globals = slices.Clone(p.Memories), slices.Clone(p.Tables), slices.Clone(p.Globals)
	for i := range p.Memories {
		p.Memories[i].Min = s.MemoryPages[i]
	}
	for i := range p.Tables {
		p.Tables[i].Min, p.Tables[i].Init = s.TableLens[i], nil
	}
	for i, g := range p.Globals {
		if g.Type.Kind == wasm.KindRef { // It would make objects that are not the snapshot's.
			p.Globals[i].Init = nil
		}
	}
	p.Datas, p.Elems = datasLeft(p.Datas, s.DroppedData), elemsLeft(p.Elems, s.DroppedElems)
	contents := img.Contents
	contents.Program = &p
	return contents.Build()
}

func datasLeft(datas []wasm.Data, dropped []int) []wasm.Data {
	left := make([]wasm.Data, len(datas))
	for i, d := range datas {
		left[i].Mode = wasm.Passive
		if _, isDropped := slices.BinarySearch(dropped, i); d.Mode == wasm.Passive && !isDropped {
			left[i].Bytes = d.Bytes
		}
	}
	return left
}

func elemsLeft(elems []wasm.Elem, dropped []int) []wasm.Elem {
	left := make([]wasm.Elem, len(elems))
	for i, e := range elems {
		left[i] = wasm.Elem{Mode: wasm.Declarative, Type: e.Type}
		if _, isDropped := slices.BinarySearch(dropped, i); e.Mode == wasm.Passive && !isDropped {
			left[i].Mode, left[i].Funcs, left[i].Exprs = wasm.Passive, e.Funcs, make([]wasm.ConstExpr, len(e.Exprs))
		}
	}
	return left
}
