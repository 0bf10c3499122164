package image

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/wire"
)

// Feature is something that an image needs of the runtime or the processor. Images hold these
// names, so that a runtime can say which one it lacks.
type Feature string

// The kinds of code.
const (
	// FeatureExplicit says that the code checks for itself, as package abi describes.
	FeatureExplicit Feature = "explicit-checks"
	// FeatureFuel says that it counts fuel.
	FeatureFuel Feature = "fuel"
	// FeatureThreads says that it has atomic operations or a shared memory.
	FeatureThreads Feature = "threads"
	// FeatureBytePages says that a memory has pages of one byte. The code is then explicit.
	FeatureBytePages Feature = "byte-pages"
)

// processorFeatures returns what code for a level of a processor requires of it.
func processorFeatures(id arch.ID, cpu abi.CPU, explicit bool) []Feature {
	list := []Feature{Feature(cmp.Or(cpu, id.Processor().CPUs[0]))}
	if !explicit {
		for _, name := range id.Processor().GuardFeatures {
			list = append(list, Feature(name))
		}
	}
	return list
}

// Known returns every feature that this runtime understands in an image for a processor.
func Known(id arch.ID) (list []Feature) {
	for _, cpu := range id.Processor().CPUs {
		list = append(list, processorFeatures(id, cpu, false)...)
	}
	return append(list,
		FeatureExplicit, FeatureFuel, FeatureHeap, FeatureExceptions, FeatureFibers, FeatureThreads, FeatureBytePages, FeatureComponent, FeatureSnapshot,
		FeatureSegments,
		FeaturePerFunction, FeaturePerCall, FeatureTinyFrames, FeatureStandardFrames,
		FeatureRecordFuncIdx, FeatureRecordIP, FeatureRecordTrapIP, FeatureBoundsChecks, FeatureCallCounts)
}

// setFeatures is the inverse of features.
func (p *Program) setFeatures(id arch.ID, list []Feature) {
	for _, f := range list {
		switch i := slices.Index(id.Processor().CPUs, abi.CPU(f)); {
		case i > 0:
			p.CPU = abi.CPU(f)
		case i < 0 && !slices.Contains(id.Processor().GuardFeatures, string(f)):
			p.Requires = append(p.Requires, f)
		}
	}
}

var serviceFeatures = [abi.NumServiceGroups]Feature{
	abi.ExceptionServices: FeatureExceptions,
	abi.HeapServices:      FeatureHeap,
	abi.FiberServices:     FeatureFibers,
	abi.ExplicitServices:  FeatureExplicit,
	abi.ThreadServices:    FeatureThreads,
}

// ServiceFeature returns the feature that an image requires if it calls a service, or "" if every runtime
// has that service.
func ServiceFeature(s abi.Service) Feature { return serviceFeatures[s.Group()] }

// features returns all that an image of p requires.
func (p *Program) features(id arch.ID) []Feature {
	list := append(processorFeatures(id, p.CPU, p.Has(FeatureExplicit)), p.Requires...)
	add := func(f Feature) {
		if f != "" && !slices.Contains(list, f) {
			list = append(list, f)
		}
	}
	if p.HeapSlot != NoSlot || p.TypesSlot != NoSlot || len(p.Safepoints) > 0 {
		add(FeatureHeap)
	}
	if len(p.Tags) > 0 {
		add(FeatureExceptions)
	}
	if slices.ContainsFunc(p.Memories, func(m Memory) bool { return m.BytePages }) {
		add(FeatureBytePages)
	}
	if p.SegmentsSlot != NoSlot {
		add(FeatureSegments)
	}
	if len(p.Manifest) > 0 {
		add(FeatureComponent)
	}
	if p.Snapshot != nil {
		add(FeatureSnapshot)
	}
	for _, s := range p.Services {
		add(ServiceFeature(s.Service))
	}
	return list
}

// ReadRequires decodes the features that a file requires, and refuses one that is not among known.
// The version is that of the Pith that built the file.
func ReadRequires(kind container.Kind, record []byte, known []Feature, version string) ([]Feature, error) {
	if len(record) == 0 && kind == container.DebugFile {
		return nil, nil
	}
	r := wire.NewReader(record)
	required := wire.ReadList(&r, func() Feature { return Feature(r.Text()) })
	if r.Failed() {
		return nil, kind.Damaged("its header is malformed")
	}
	var unknown []string
	for _, f := range required {
		if !slices.Contains(known, f) {
			unknown = append(unknown, fmt.Sprintf("%q", f))
		}
	}
	if unknown != nil {
		return nil, container.Unsupported("the %v requires %s, which this Pith does not support: it was built by Pith %q; upgrade Pith, or build it again with this one",
			kind, strings.Join(unknown, ", "), version)
	}
	return required, nil
}
