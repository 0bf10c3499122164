package vm

import (
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// A template is the first contents of a memory, from start to end, in a file that exists only in
// RAM. Memories map it copy-on-write, so an instance pays only for the pages that it touches.
type template struct {
	file       sys.File
	start, end uint64
	// original maps the file for reading, unless it is too large for a memory that is pooled, or there was no room.
	original sys.Region
}

// A preloader gives the memories of a module's instances their first contents.
//
// The image leaves zeros out, so it cannot be mapped itself. The first instance, which is often the
// only one, just gets a copy. The second one's copy becomes the template for all that follow.
type preloader struct {
	*image.Preload
	// largest says that none of the module's has more. Only that one gets a template, which takes a descriptor.
	largest bool
	// ofSnapshot says that a guest has made the contents, and so has had as much memory as they span.
	ofSnapshot bool
	copies     atomic.Uint64
	template   atomic.Pointer[template]
}

const (
	// Below minTemplate bytes of data, copying costs about as much as a few page faults.
	minTemplate = 16 << 10
	// maxTemplateSpread bounds a template's size as a multiple of the data's, so that a small
	// module cannot make the process keep a great many zeros.
	maxTemplateSpread = 4
)

func newPreloaders(p *image.Program) []preloader {
	preloads := p.Preloads
	list, largest := make([]preloader, len(preloads)), 0
	for i := range list {
		list[i].Preload, list[i].ofSnapshot = &preloads[i], p.Snapshot != nil
		if preloads[i].Size > preloads[largest].Size {
			largest = i
		}
	}
	if len(list) > 0 {
		list[largest].largest = true
	}
	return list
}

// apply fills a new memory.
func (p *preloader) apply(m *Memory) {
	if m.space.template != nil {
		return
	}
	if m.space.size >= p.Size && p.Size >= minPrefaulted && p.Size <= maxPrefaulted {
		m.space.preload(p.Preload)
	} else {
		for at, run := range p.Runs() {
			exec.Copy(&m.store.thread, m.bytes()[at:][:len(run)], run, false)
			if m.store.thread.Pause() {
				return
			}
		}
	}
	if p.largest && m.space.size > maxCleared && p.copies.Add(1) == 2 {
		p.template.Store(p.newTemplate(m.space.bytes()))
	}
}

// newTemplate returns nil if a template would not pay, or if the system refuses the file. Instances
// then go on copying.
func (p *preloader) newTemplate(contents []byte) *template {
	start, stored := p.Size, uint64(0)
	for at, run := range p.Runs() {
		start, stored = min(start, at), stored+uint64(len(run))
	}
	t := &template{start: start &^ (sys.PageSize - 1), end: sys.AlignUp(p.Size, sys.PageSize)}
	if stored < minTemplate || !p.ofSnapshot && t.end-t.start > maxTemplateSpread*stored {
		return nil
	}
	var err error
	if t.file, err = sys.NewSealedFile(contents[t.start:t.end], p.writtenPages(t.start)); err != nil {
		return nil
	}
	if t.end <= maxPooled {
		t.mapOriginal()
	}
	return t
}

func (t *template) mapOriginal() {
	region, err := sys.Reserve(sys.AlignUp(t.end-t.start, sys.MaxPageSize), 2)
	if err != nil {
		return
	}
	if region.MapFile(region.Base, t.end-t.start, t.file, sys.Readable) != nil {
		region.Release()
		return
	}
	t.original = region
}

// writtenPages returns the ranges of pages that are not all zeros, counting from an address.
func (p *preloader) writtenPages(from uint64) (ranges []sys.Range) {
	for _, s := range p.Stretches(abi.Memory64Reach, 0) {
		for _, pages := range s.Pages {
			ranges = append(ranges, sys.Range{Start: pages.Start - from, End: pages.End - from})
		}
	}
	return ranges
}

// free releases the template, which no memory may be using.
func (p *preloader) free() {
	if t := p.template.Load(); t != nil {
		idleReservations.Drop(func(r reservation) bool { return r.template == t })
		t.original.Release()
		t.file.Close()
	}
}

// templateFor returns the template of one of the module's memories, or nil.
func (m *Module) templateFor(memory int) *template {
	for i := range m.preloaders {
		if p := &m.preloaders[i]; int(p.Memory) == memory {
			return p.template.Load()
		}
	}
	return nil
}
