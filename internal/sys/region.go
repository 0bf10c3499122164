package sys

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/pithwasm/pith/internal/limit"
)

// PageSize is the unit of all addresses and sizes here. It is from MinPageSize to MaxPageSize.
var PageSize = uint64(os.Getpagesize())

const (
	// MinPageSize is the least that a system's pages can have.
	MinPageSize = 4 << 10
	// MaxPageSize is the most.
	MaxPageSize = 64 << 10
	// HugePageSize is the size and the alignment of a huge page.
	HugePageSize = 2 << 20
)

// UsesHugePages reports whether to ask for any. Over larger pages than the least, a huge one has 32 or
// 512 MiB, which is too much to give a guest on a guess or to copy during a park.
func UsesHugePages() bool { return OnLinux() && PageSize == MinPageSize }

// ErrCannotRun is the error where Supported is false.
var ErrCannotRun = fmt.Errorf("%w: running WebAssembly needs Linux, macOS or FreeBSD on amd64 or arm64, or Windows on amd64, and this is %s",
	errors.ErrUnsupported, Host())

// ErrOccupied means that the system has given some of the wanted addresses to something else.
var ErrOccupied = fmt.Errorf("%w: the addresses that it needs are in use", limit.Err)

// Access is what may be done with pages.
type Access uint8

// No page is both writable and executable.
const (
	NoAccess Access = iota
	Readable
	Writable
	Executable
)

// A Region is a range of address space that its holder has to itself until Release. Its methods take
// addresses within it. Pages read as zeros until they are written, and take memory only then.
//
// The kernel needs a mapping for each run of pages that are alike, and a process can have only so
// many. So a holder calls Divide just before it makes parts of a region differ. A census forgets what has
// been asked for and not used.
type Region struct {
	Base, Size uint64
	mappings   uint64
	plot       *plot // if it is from ReserveGrowing
}

// Reserve returns an inaccessible region that may be divided into that many mappings at once.
// Rather than fail, it has those who keep regions for later give them up.
func Reserve(size, mappings uint64) (r Region, err error) {
	err = withReclaim(func() (err error) {
		if err = process.claim(Usage{mappings, size}); err == nil {
			r, err = reserveClaimed(size, mappings)
		}
		return err
	})
	return r, err
}

func withReclaim(try func() error) error {
	err := try()
	for _, reclaim := range reclaimers {
		if err != nil && !errors.Is(err, ErrOccupied) && reclaim() {
			err = try()
		}
	}
	return err
}

func reserveClaimed(size, mappings uint64) (r Region, err error) {
	r = Region{Size: size, mappings: mappings}
	if r.Base, err = reserve(size); err != nil {
		process.refund(r.usage())
		return Region{}, refusal(err)
	}
	return r, nil
}

var allocating sync.Mutex

// Allocate returns zeros in Go's heap. It refuses if the system would likely refuse Go's runtime, which would die of that.
func Allocate(size uint64) ([]byte, error) {
	const spare = 128 << 20 // Go takes 64 MiB at a time, and must be able to go on.
	if size > spare/128 {   // Two of these could each find the same room.
		allocating.Lock()
		defer allocating.Unlock()
	}
	if err := withReclaim(func() error { return refusal(tryAllocation(size + spare)) }); err != nil {
		return nil, err
	}
	return make([]byte, size), nil
}

// refusal makes the kernel's own want of room a limit like the budget's.
func refusal(err error) error {
	if errors.Is(err, syscall.ENOMEM) {
		return fmt.Errorf("%w: %w", limit.Err, err)
	}
	return err
}

func (r *Region) usage() Usage { return Usage{r.mappings, r.Size} }

// End returns the address after the region's last.
func (r *Region) End() uint64 { return r.Base + r.Size }

// Divide asks whether the region may now become that many mappings in all.
func (r *Region) Divide(mappings uint64) error {
	if mappings <= r.mappings {
		return nil
	}
	err := process.claim(Usage{Mappings: mappings - r.mappings})
	if err == nil {
		r.mappings = mappings
	}
	return err
}

// Protect sets what may be done with a part of the region. Pages that become inaccessible may lose their contents.
func (r *Region) Protect(address, size uint64, access Access) error {
	return refusal(protect(address, size, access))
}

// MapFile puts the start of a file in the place of a part of the region. Writes do not reach the file.
func (r *Region) MapFile(address, size uint64, file File, access Access) error {
	return refusal(mapFile(address, size, file, access))
}

// Discard gives writable pages back, after which they read as zeros, or as the file that is mapped there. It
// fails if the process has locked its memory.
func (r *Region) Discard(address, size uint64) error { return discard(address, size) }

// AdviseHuge says whether a touch of a part of the region is to bring in a whole huge page. The system
// may have none.
func (r *Region) AdviseHuge(address, size uint64, huge bool) { adviseHuge(address, size, huge) }

// MakeHuge copies the small pages that an aligned huge one would cover to such a page, if the system can.
func (r *Region) MakeHuge(address uint64) { makeHuge(address) }

// Populate brings in writable pages at once, if the system can, which is faster than touching each.
func (r *Region) Populate(address, size uint64) { populate(address, size) }

// Resident sets an element of pages for each page from address: to zero if the page has no memory.
func (r *Region) Resident(address uint64, pages []byte) error { return resident(address, pages) }

// write has fill write the first size bytes of a new region. Then all of it is read-only, and its first
// executable bytes can run.
func (r *Region) write(size, executable uint64, fill func([]byte) error) error {
	if err := r.Protect(r.Base, r.Size, Writable); err != nil {
		return err
	}
	populate(r.Base, r.Size)
	if err := fill(Bytes(r.Base, size)); err != nil {
		return err
	}
	syncCode(r.Base, executable)
	if err := r.Protect(r.Base+executable, r.Size-executable, Readable); err != nil {
		return err
	}
	return r.Protect(r.Base, executable, Executable)
}

// CopyCode returns an executable region that starts with code.
func CopyCode(code []byte) (Region, error) {
	r, err := Reserve(AlignUp(uint64(len(code)), PageSize), 1)
	if err == nil {
		err = r.write(uint64(len(code)), r.Size, copyOf(code))
	}
	if err != nil {
		r.Release()
	}
	return r, err
}

func copyOf(contents []byte) func([]byte) error {
	return func(pages []byte) error {
		copy(pages, contents)
		return nil
	}
}

// Wipe makes a part of the region as it was when it was reserved, whatever anyone has done with it
// since. The rest must still be so.
func (r *Region) Wipe(address, size uint64) error {
	if err := wipe(address, size); err != nil {
		return refusal(err)
	}
	process.refund(Usage{Mappings: r.mappings - 1})
	r.mappings = 1
	return nil
}

// Truncate releases all but the first size bytes, of which there must be some.
func (r *Region) Truncate(size uint64) {
	if size < r.Size {
		unmap(r.Base+size, r.Size-size)
		process.refund(Usage{AddressSpace: r.Size - size})
		r.Size = size
	}
}

// Release gives the region back. It does nothing to the zero Region.
func (r *Region) Release() {
	if r.Size != 0 {
		unmap(r.Base, r.Size)
	}
	process.refund(r.usage())
	if r.plot != nil {
		r.plot.zone.give(r.plot)
	}
	*r = Region{}
}
