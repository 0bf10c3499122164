package image

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/wire"
)

// Feature is something that an image needs of the runtime or the processor. Images hold these
// names, so that a runtime can say which one it lacks.
type Feature string

// The features.
const (
	FeatureX86V3    Feature = "x86-64-v3"
	FeatureFSGSBase Feature = "fsgsbase"
)

// Baseline is what every image requires.
var Baseline = []Feature{FeatureX86V3, FeatureFSGSBase}

// Known lists every feature that this runtime understands.
var Known = []Feature{
	FeatureX86V3, FeatureFSGSBase, FeatureHeap, FeatureExceptions, FeatureFibers,
	FeaturePerFunction, FeaturePerCall, FeatureTinyFrames, FeatureStandardFrames,
	FeatureRecordFuncIdx, FeatureRecordIP, FeatureRecordTrapIP, FeatureBoundsChecks, FeatureCallCounts,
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
		return nil, fmt.Errorf("the %v requires %s, which this Pith does not support: it was built by Pith %q; upgrade Pith, or build it again with this one",
			kind, strings.Join(unknown, ", "), version)
	}
	return required, nil
}
