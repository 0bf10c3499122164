package build

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/compiler/instrument"
)

// FrameMode says where the frames of a trace come from.
type FrameMode uint8

// The modes. All but the first record frames.
const (
	FramesNative FrameMode = iota
	FramesPerFunction
	FramesPerCall
)

var frameModeNames = []string{"native", "per-function", "per-call"}

// FrameModeNames lists the modes as users name them.
func FrameModeNames() []string { return slices.Clone(frameModeNames) }

func (m FrameMode) String() string { return frameModeNames[m] }

func parseFrameMode(name string) (FrameMode, error) {
	i := slices.Index(frameModeNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown kind of frames %q: choose from %s", name, strings.Join(frameModeNames, ", "))
	}
	return FrameMode(i), nil
}

const (
	// exactLayers are what a trace needs to give every function and offset.
	exactLayers = LayerFuncIdx | LayerIP | LayerTrapIP
	// recordedLayers are those that no table can give.
	recordedLayers = LayerValues | LayerLocals | LayerBoundsChecks
)

// Request is the options as a user gives them, with some left for others to imply.
type Request struct {
	// These name a Goal, a FrameMode, Checks and a CPU. Any may be empty.
	Optimize, Frames, Checks, CPU string
	Fuel, CanonicalNaNs           bool
	// These are as in Code.
	PGO      string
	Counting bool
	// Features are as for parseLayers. One empty list asks for none, as it does of wamrc.
	Features                 []string
	PerfProfiling, Obfuscate bool
}

// Options fills in what r implies, and refuses what contradicts itself.
func (r Request) Options() (Options, error) {
	layers, err := parseLayers(r.Features...)
	if err != nil {
		return Options{}, err
	}
	o := Options{Layers: layers, PerfProfiling: r.PerfProfiling, Obfuscate: r.Obfuscate}
	if o.Code, err = r.code(); err != nil {
		return Options{}, err
	}
	needed := (layers & recordedLayers).String()
	if needed == "" && r.PerfProfiling {
		needed = "perf profiling"
	}
	if r.Frames != "" {
		if o.Frames, err = parseFrameMode(r.Frames); err != nil {
			return Options{}, err
		}
	} else if needed != "" {
		o.Frames = FramesPerFunction
	}
	switch {
	case o.Frames != FramesNative && len(r.Features) == 0:
		o.Layers = exactLayers
	case o.Frames != FramesNative:
		o.Layers = cmp.Or(layers, LayerFuncIdx) // a record must hold something
	case needed != "":
		return Options{}, fmt.Errorf("native frames record nothing, so they cannot have %s: choose %v or %v frames, or features from %s and %s",
			needed, FramesPerFunction, FramesPerCall, strings.Join(AllLayers.names(), ", "), allLayersName)
	}
	return o, nil
}

// recording returns what the compiler is to record, or nil for native frames.
func (o Options) recording() *instrument.RecordOptions {
	if o.Frames == FramesNative {
		return nil
	}
	has := func(l Layers) bool { return o.Layers.completed()&l != 0 }
	return &instrument.RecordOptions{
		PerCall: o.Frames == FramesPerCall, FuncIdx: has(LayerFuncIdx), IP: has(LayerIP), TrapIP: has(LayerTrapIP),
		Values: has(LayerValues), Locals: has(LayerLocals), BoundsChecks: has(LayerBoundsChecks), CallCounts: o.PerfProfiling,
	}
}
