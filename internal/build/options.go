package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
)

// Layers is a set of the kinds of trace information that an image can keep.
type Layers uint8

// The layers.
const (
	LayerFuncIdx Layers = 1 << iota
	LayerIP
	LayerTrapIP
	LayerNames
	LayerLines
	LayerValues
	LayerLocals
	LayerBoundsChecks

	// AllLayers is those that tables can hold. The others need recorded frames.
	AllLayers = LayerValues - 1
)

var layerNames = []string{"func-idx", "ip", "trap-ip", "names", "lines", "values", "locals", "bounds-checks"}

const allLayersName = "all"

// FeatureNames lists all that parseLayers accepts.
func FeatureNames() []string { return append(slices.Clone(layerNames), allLayersName) }

// parseLayers reads names of layers, any number to a list with commas between them.
func parseLayers(lists ...string) (Layers, error) {
	var layers Layers
	for _, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			name = strings.TrimSpace(name)
			if i := slices.Index(layerNames, name); i >= 0 {
				layers |= 1 << i
			} else if name == allLayersName {
				layers |= AllLayers
			} else if name != "" {
				return 0, fmt.Errorf("unknown call stack feature %q: choose from %s and %s", name, strings.Join(layerNames, ", "), allLayersName)
			}
		}
	}
	return layers, nil
}

// String lists the layers as parseLayers reads them.
func (l Layers) String() string {
	if l&AllLayers == AllLayers {
		return strings.Join(append([]string{allLayersName}, (l&^AllLayers).names()...), ",")
	}
	return strings.Join(l.names(), ",")
}

func (l Layers) names() []string {
	var names []string
	for i, name := range layerNames {
		if l&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// LayerNamesIn lists the layers among an image's options, even if others are of a later version.
func LayerNamesIn(flags string) []string {
	for flag := range strings.FieldsSeq(flags) {
		if list, ok := strings.CutPrefix(flag, layersFlag+"="); ok {
			return strings.Split(strings.Replace(list, allLayersName, strings.Join(AllLayers.names(), ","), 1), ",")
		}
	}
	return nil
}

// completed adds the layers without which those of l could not be reached.
func (l Layers) completed() Layers {
	if l&LayerLocals != 0 {
		l |= LayerValues
	}
	if l&LayerNames != 0 {
		l |= LayerFuncIdx
	}
	if l&LayerLines != 0 && l&(LayerIP|LayerTrapIP) == 0 {
		l |= LayerIP | LayerTrapIP
	}
	return l
}

func (l Layers) frames() frametable.Layers {
	var layers frametable.Layers
	if l&LayerFuncIdx != 0 {
		layers |= frametable.Funcs
	}
	if l&LayerIP != 0 {
		layers |= frametable.Calls
	}
	if l&LayerTrapIP != 0 {
		layers |= frametable.Traps
	}
	return layers
}

// Options are the choices that shape an image, beside its target. They are part of its build ID, and its
// header and its traces repeat them, so that the build can be repeated.
type Options struct {
	Code
	Frames FrameMode
	Layers Layers
	// PerfProfiling counts and times every call. It needs recorded frames.
	PerfProfiling bool
	// Obfuscate puts tokens in place of the names and paths that the image keeps.
	Obfuscate bool
}

const (
	optimizeFlag      = "--optimize"
	checksFlag        = "--checks"
	cpuFlag           = "--cpu"
	fuelFlag          = "--fuel"
	canonicalNaNsFlag = "--canonical-nans"
	pgoFlag           = "--pgo"
	countingFlag      = "--pgo-out"
	framesFlag        = "--frames"
	perfProfilingFlag = "--enable-perf-profiling"
	layersFlag        = "--call-stack-features"

	// ObfuscateFlag is among the options of an image whose names are tokens.
	ObfuscateFlag = "--obfuscate"
)

// String returns the flags of "pith build" that choose o, in one spelling for each meaning.
func (o Options) String() string {
	var flags []string
	if o.Goal != GoalSpeed {
		flags = append(flags, optimizeFlag+"="+o.Goal.String())
	}
	if o.Checks != "" {
		flags = append(flags, checksFlag+"="+string(o.Checks))
	}
	if o.CPU != "" {
		flags = append(flags, cpuFlag+"="+string(o.CPU))
	}
	if o.Fuel {
		flags = append(flags, fuelFlag)
	}
	if o.CanonicalNaNs {
		flags = append(flags, canonicalNaNsFlag)
	}
	if o.PGO != "" {
		flags = append(flags, pgoFlag+"="+o.PGO)
	}
	if o.Counting {
		flags = append(flags, countingFlag)
	}
	if o.Frames != FramesNative {
		flags = append(flags, framesFlag+"="+o.Frames.String())
	}
	if o.Layers != 0 {
		flags = append(flags, layersFlag+"="+o.Layers.completed().String())
	}
	if o.PerfProfiling {
		flags = append(flags, perfProfilingFlag)
	}
	if o.Obfuscate {
		flags = append(flags, ObfuscateFlag)
	}
	return strings.Join(flags, " ")
}

// ParseOptions reads what String wrote.
func ParseOptions(flags string) (Options, error) {
	var r Request
	for flag := range strings.FieldsSeq(flags) {
		if !r.add(flag) {
			return Options{}, fmt.Errorf("unknown build option %q", flag)
		}
	}
	return r.Options()
}

// CodeIn returns the kind of code that an image's options give, less its Goal, even if others are of a later version.
func CodeIn(flags []string) Code {
	var r Request
	for _, flag := range flags {
		r.add(flag)
	}
	return Code{Checks: Checks(r.Checks), CPU: abi.CPU(r.CPU), Fuel: r.Fuel, CanonicalNaNs: r.CanonicalNaNs}
}

func (r *Request) add(flag string) (known bool) {
	switch name, value, hasValue := strings.Cut(flag, "="); {
	case name == layersFlag && hasValue:
		r.Features = append(r.Features, value)
	case name == optimizeFlag && hasValue:
		r.Optimize = value
	case name == checksFlag && hasValue:
		r.Checks = value
	case name == cpuFlag && hasValue:
		r.CPU = value
	case flag == fuelFlag:
		r.Fuel = true
	case flag == canonicalNaNsFlag:
		r.CanonicalNaNs = true
	case name == pgoFlag && hasValue:
		r.PGO = value
	case flag == countingFlag:
		r.Counting = true
	case name == framesFlag && hasValue:
		r.Frames = value
	case flag == perfProfilingFlag:
		r.PerfProfiling = true
	case flag == ObfuscateFlag:
		r.Obfuscate = true
	default:
		return false
	}
	return true
}

// tables returns the layers of the image's frame table. Recorded frames need none.
func (o Options) tables() frametable.Layers {
	if o.Frames != FramesNative {
		return 0
	}
	return o.Layers.completed().frames()
}

func (o Options) sourceLayers() debuginfo.SourceLayers {
	layers := debuginfo.SourceLayers{Names: o.Layers&LayerNames != 0, Obfuscate: o.Obfuscate}
	layers.Locals = layers.Names && o.Layers.completed()&LayerValues != 0
	if o.Layers&LayerLines != 0 {
		layers.Lines = o.Layers.completed().frames()
	}
	return layers
}
