package symbolize

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// originals has the names and paths of an obfuscated image, by token.
type originals map[string]string

// obfuscationMaps has originals by build ID. That is empty for a map that names no build, such as Dart's.
type obfuscationMaps map[string]originals

func readObfuscationMaps(paths []string) (obfuscationMaps, error) {
	all := obfuscationMaps{}
	for _, path := range paths {
		m, err := readObfuscationMap(path)
		if err != nil {
			return nil, err
		}
		id := m[build.BuildIDToken]
		if id == "" && len(paths) > 1 {
			return nil, fmt.Errorf("%s names no build, so it cannot be used beside other obfuscation maps", path)
		}
		all[id] = m
	}
	return all, nil
}

func readObfuscationMap(path string) (originals, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var pairs []string
	if err := json.NewDecoder(logline.Text(file)).Decode(&pairs); err != nil {
		return nil, fmt.Errorf("%s is not an obfuscation map, which is a JSON array of strings: %w", path, err)
	}
	if len(pairs)%2 != 0 {
		return nil, fmt.Errorf("%s is not an obfuscation map: its last name has no token", path)
	}
	m := make(originals, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		m[pairs[i+1]] = pairs[i]
	}
	return m, nil
}

// of returns the map for the frames of a build, or nil. If there is just one map, and either it or the
// frame names no build, the user's word is taken for it.
func (all obfuscationMaps) of(buildID string) originals {
	for id, m := range all {
		if id == buildID || len(all) == 1 && (id == "" || buildID == "") {
			return m
		}
	}
	return nil
}

// lacksMap reports whether maps were given, but none for a build whose frames may have tokens.
func (j *job) lacksMap(buildID string) bool {
	if len(j.maps) == 0 || j.maps.of(buildID) != nil {
		return false
	}
	header, ok := j.headers[buildID]
	return !ok || slices.Contains(header.Options, build.ObfuscateFlag)
}
