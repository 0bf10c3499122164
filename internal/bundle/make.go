package bundle

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/sys"
)

// A format is a kind of executable.
type format struct {
	magic string
	add   func(*draft) error
}

func formats() []format {
	return []format{{elf.ELFMAG, addToELF}, {machOMagic, addToMachO}, {"MZ", addToPE}}
}

func formatOf(file []byte) int {
	return slices.IndexFunc(formats(), func(f format) bool { return bytes.HasPrefix(file, []byte(f.magic)) })
}

func isExecutable(file []byte) bool { return formatOf(file) >= 0 }

// A draft is a bundle that is being made.
type draft struct {
	file     []byte
	runner   Runner
	target   arch.Target
	contents Contents
	place    place
}

// Make returns the bundle of a runner, which must be no bundle yet, and contents.
func Make(runner []byte, contents Contents) ([]byte, error) {
	r, ok := FindRunner(runner)
	if !ok || r.IsBundle() || !isExecutable(runner) {
		return nil, errors.New("it is not a runner")
	}
	target, err := arch.ParseTarget(r.Target)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(contents.Flags, func(flag string) bool { return strings.Contains(flag, "\x00") }); i >= 0 {
		return nil, fmt.Errorf("%q has a zero byte", contents.Flags[i])
	}
	d := &draft{file: slices.Clone(runner), runner: r, target: target, contents: contents}
	if err := formats()[formatOf(runner)].add(d); err != nil {
		return nil, fmt.Errorf("the runner is damaged: %w", err)
	}
	return d.file, nil
}

// appendContents adds them to the end of the file.
func (d *draft) appendContents() {
	d.padTo(d.pageSize())
	d.place = place{offset: d.size(), imageSize: uint64(len(d.contents.Image))}
	d.file = append(d.file, d.contents.Image...)
	for _, flag := range d.contents.Flags {
		d.file = append(append(d.file, flag...), 0)
	}
	d.place.flagsSize = d.size() - d.place.offset - d.place.imageSize
	d.fillSlot()
}

func (d *draft) fillSlot()        { d.place.write(d.file[d.runner.slot+uint64(len(slotMagic)):]) }
func (d *draft) size() uint64     { return uint64(len(d.file)) }
func (d *draft) pageSize() uint64 { return d.target.Processor().MaxPageSize }

func (d *draft) padTo(unit uint64) {
	d.file = append(d.file, make([]byte, sys.AlignUp(d.size(), unit)-d.size())...)
}

// addToPE has nothing else to do, since Windows ignores what follows the sections.
func addToPE(d *draft) error {
	d.appendContents()
	return nil
}

// RunnerName returns the name of a runner's file among those for other targets.
func RunnerName(runner string, target arch.Target) string {
	name := runner + "-" + strings.ReplaceAll(target.String(), "/", "-")
	if target == arch.WindowsAMD64 {
		name += ".exe"
	}
	return name
}
