package runtime

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// addSystems takes for Pith's the allocations that were reserved as inaccessible. Go reserves its own as writable.
// Windows does not tell which pages are resident.
func (f *footprint) addSystems() {
	const private = 0x20000
	var info windows.MemoryBasicInformation
	for address := uintptr(0); windows.VirtualQuery(address, &info, unsafe.Sizeof(info)) == nil; address += info.RegionSize {
		if info.Type == private && info.AllocationProtect == windows.PAGE_NOACCESS {
			f.Guests.add(mappings{Count: 1, SizeKiB: int(info.RegionSize >> 10)})
		}
	}
}
