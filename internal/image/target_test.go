package image

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wire"
)

func sampleFor(t *testing.T, target arch.Target) *Image {
	t.Helper()
	c := sample()
	c.Target = target
	return mustBuild(t, c)
}

func TestAnImageNamesItsTarget(t *testing.T) {
	for target, want := range map[arch.Target]struct {
		machine elf.Machine
		align   uint64
		feature Feature
	}{
		arch.LinuxAMD64: {elf.EM_X86_64, 4096, "x86-64-v3"},
		arch.LinuxARM64: {elf.EM_AARCH64, 65536, "armv8-a"},
	} {
		img := sampleFor(t, target)
		f, err := elf.NewFile(bytes.NewReader(img.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		if img.Target != target || f.Machine != want.machine || f.Progs[0].Align != want.align || !slices.Contains(img.Requires, want.feature) {
			t.Errorf("%v: read %v, %v, alignment %d and %q", target, img.Target, f.Machine, f.Progs[0].Align, img.Requires)
		}
		if text := f.Section(".text"); text.Offset != CodeAddress {
			t.Errorf("%v: the code is at %#x", target, text.Offset)
		}
	}
}

func TestTheTargetInAHeader(t *testing.T) {
	record := (&Header{Version: "9.0.0"}).Record()
	first := slices.Clip(record[:len(record)-1]) // as the first release wrote it
	read := func(machine elf.Machine, record []byte) (Header, error) {
		return ReadHeader(&container.Preamble{Kind: container.Image, Machine: uint16(machine)}, record)
	}
	if h, err := read(elf.EM_X86_64, first); err != nil || h.Target != arch.LinuxAMD64 {
		t.Errorf("with none: %v, %v", h.Target, err)
	}
	if h, err := read(elf.EM_AARCH64, append(wire.AppendBytes(first, "linux/arm64"), "\x00later"...)); err != nil || h.Target != arch.LinuxARM64 {
		t.Errorf("with more fields: %v, %v", h.Target, err)
	}
	_, err := read(elf.EM_AARCH64, wire.AppendBytes(first, "plan9/arm64"))
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `for "plan9/arm64", which this Pith does not support: it was built by Pith "9.0.0"`) {
		t.Errorf("with an unknown one: %v", err)
	}
	if _, err := read(elf.EM_SPARC, first); !errors.Is(err, container.ErrDamaged) {
		t.Errorf("with another machine: %v", err)
	}
}

func TestCodeForAnotherTargetIsRefused(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, target := range arch.Targets() {
		if target.Arch() == DefaultTarget().Arch() {
			continue
		}
		want := fmt.Sprintf("the image is for %v, and this machine is %v: build it again with --target %[2]v", target, DefaultTarget())
		if _, err := sampleFor(t, target).MapCode(); !errors.Is(err, errors.ErrUnsupported) || err.Error() != want {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
