package bundles

import (
	"bytes"
	"crypto/sha256"
	"debug/macho"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/testenv"
)

// macOS cannot be run here. So a bundle is held to the rules that Go's linker has kept for its runner.
func TestABundleForMacOS(t *testing.T) {
	for _, target := range []arch.Target{arch.DarwinARM64, arch.DarwinAMD64} {
		f := newFolder(t, target)
		f.run(0, "pith", "bundle", "--target", target.String(), "--env", "A=b", "-o", "app", "crash.wasm")
		runner, app := checkMachO(t, f.read(f.runner)), checkMachO(t, f.read("app"))
		if !slices.Equal(runner, app) || (app != nil) != (target == arch.DarwinARM64) {
			t.Errorf("%v: the bundle's signature has %#x, and the runner's %#x", target, app, runner)
		}
		if b := must(bundle.Read(f.read("app"))); !slices.Equal(b.Flags, []string{"--env=A=b"}) {
			t.Errorf("%v: the flags are %q", target, b.Flags)
		}
		// LLVM refuses a file whose tables overlap, or pass its end.
		f.run(0, testenv.Tool(t, "llvm-objdump"), "--macho", "--private-headers", "--syms", "app")
	}
}

// checkMachO returns those words of a file's signature that do not depend on its length, if it has one.
func checkMachO(t *testing.T, file []byte) (fixed []uint32) {
	t.Helper()
	const codeSignature = 0x1d
	le, be := binary.LittleEndian, binary.BigEndian
	f := must(macho.NewFile(bytes.NewReader(file)))
	if last := f.Segment("__LINKEDIT"); last.Offset+last.Filesz != uint64(len(file)) || last.Memsz < last.Filesz {
		t.Errorf("the last segment is %+v, in a file of %d bytes", last.SegmentHeader, len(file))
	}
	i := slices.IndexFunc(f.Loads, func(l macho.Load) bool { return le.Uint32(l.Raw()) == codeSignature })
	if i < 0 {
		return nil
	}
	start, size := le.Uint32(f.Loads[i].Raw()[8:]), le.Uint32(f.Loads[i].Raw()[12:])
	blobs := file[start:]
	directory := blobs[be.Uint32(blobs[16:]):]
	word := func(i int) uint32 { return be.Uint32(directory[4*i:]) }
	hashes, pages, limit := directory[word(4):], word(7), word(8)
	if start%16 != 0 || int(size) != len(blobs) || be.Uint32(blobs[4:]) != size || int(word(1)) != len(directory) || limit != start || len(hashes) != int(pages)*sha256.Size {
		t.Fatalf("the signature at %d has %d bytes, and starts with %x", start, size, blobs[:120])
	}
	var want []byte
	for page := range slices.Chunk(file[:limit], 1<<directory[39]) {
		sum := sha256.Sum256(page)
		want = append(want, sum[:]...)
	}
	if !bytes.Equal(hashes, want) {
		t.Error("the signature's hashes are not the file's")
	}
	fixed = []uint32{be.Uint32(blobs), be.Uint32(blobs[8:]), be.Uint32(blobs[12:]), word(0), word(2), word(3), word(5), word(6)}
	for i := 9; i < 22; i++ {
		fixed = append(fixed, word(i))
	}
	return fixed
}
