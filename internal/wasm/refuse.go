package wasm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// FeatureIDs lists all that ParseFeatures accepts.
func FeatureIDs() []string {
	var ids []string
	for _, row := range featureNames {
		ids = append(ids, row.id)
	}
	return ids
}

// ParseFeatures reads IDs of features, any number to a list with commas between them.
func ParseFeatures(lists []string) (Features, error) {
	var set Features
	for id := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if id = strings.TrimSpace(id); id == "" {
			continue
		}
		i := slices.Index(FeatureIDs(), id)
		if i < 0 {
			return 0, fmt.Errorf("unknown WebAssembly feature %q: choose from %s", id, strings.Join(FeatureIDs(), ", "))
		}
		set |= 1 << i
	}
	return set, nil
}

// FeaturesNamed is the inverse of Features.Names.
func FeaturesNamed(names []string) (set Features) {
	for i, row := range featureNames {
		if slices.Contains(names, row.name) {
			set |= 1 << i
		}
	}
	return set
}

// Refuse returns an error that names those of the used features that are in f, if any are.
func (f Features) Refuse(used Features) error {
	if f&used == 0 {
		return nil
	}
	return refused(f & used)
}

type refused Features

func (r refused) Error() string {
	return "the module needs " + Features(r).String() + ", which this host refuses; build it with that turned off"
}

func (refused) Unwrap() error { return errors.ErrUnsupported }
