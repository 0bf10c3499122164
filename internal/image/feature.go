package image

import (
	"fmt"
	"slices"
	"strings"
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

// known lists every feature that this runtime understands.
var known = []Feature{
	FeatureX86V3, FeatureFSGSBase, FeatureHeap, FeatureExceptions, FeatureFibers,
	FeaturePerFunction, FeaturePerCall, FeatureTinyFrames, FeatureStandardFrames,
	FeatureRecordFuncIdx, FeatureRecordIP, FeatureRecordTrapIP, FeatureBoundsChecks, FeatureCallCounts,
}

// checkKnown refuses an image, built by the given version, that requires more than known.
func checkKnown(required []Feature, version string) error {
	var unknown []string
	for _, f := range required {
		if !slices.Contains(known, f) {
			unknown = append(unknown, fmt.Sprintf("%q", f))
		}
	}
	if unknown == nil {
		return nil
	}
	return fmt.Errorf("the image requires %s, which this Pith does not support: it was built by Pith %q; upgrade Pith, or build it again with this one",
		strings.Join(unknown, ", "), version)
}
