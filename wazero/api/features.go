package api

import (
	"fmt"
	"strings"
)

// CoreFeatures is a set of WebAssembly's extensions. Package experimental has the later ones.
type CoreFeatures uint64

// The extensions up to WebAssembly 2.0. Of these, Pith can refuse only SIMD.
const (
	CoreFeatureBulkMemoryOperations CoreFeatures = 1 << iota
	CoreFeatureMultiValue
	CoreFeatureMutableGlobal
	CoreFeatureNonTrappingFloatToIntConversion
	CoreFeatureReferenceTypes
	CoreFeatureSignExtensionOps
	CoreFeatureSIMD
)

// What WebAssembly 1.0 and 2.0 include.
const (
	CoreFeaturesV1 = CoreFeatureMutableGlobal
	CoreFeaturesV2 = CoreFeatureSIMD<<1 - 1
)

// featureNames is in the order of the bits.
var featureNames = [...]string{
	"bulk-memory-operations", "multi-value", "mutable-global", "nontrapping-float-to-int-conversion", "reference-types",
	"sign-extension-ops", "simd", "threads", "tail-call", "extended-const", "exception-handling", "typed-function-references",
}

// SetEnabled returns the set with a feature added or removed.
func (f CoreFeatures) SetEnabled(feature CoreFeatures, val bool) CoreFeatures {
	if val {
		return f | feature
	}
	return f &^ feature
}

// IsEnabled reports whether the set has the feature, or any of several.
func (f CoreFeatures) IsEnabled(feature CoreFeatures) bool { return f&feature != 0 }

// RequireEnabled is IsEnabled with an error for its answer.
func (f CoreFeatures) RequireEnabled(feature CoreFeatures) error {
	if f.IsEnabled(feature) {
		return nil
	}
	return fmt.Errorf("feature %q is disabled", feature)
}

// String joins the features' names with "|".
func (f CoreFeatures) String() string {
	var names []string
	for bit, name := range featureNames {
		if f.IsEnabled(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}
