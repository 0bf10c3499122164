package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pithwasm/pith/wasi"
)

func (s *Settings) mounts() ([]wasi.Mount, error) {
	writable, writableErr := parseMounts(s.Dirs, false)
	readOnly, readOnlyErr := parseMounts(s.ReadOnlyDirs, true)
	return append(writable, readOnly...), errors.Join(writableErr, readOnlyErr)
}

// parseMounts reads specs of the form HOST or HOST::GUEST. A guest knows only slashes.
func parseMounts(specs []string, readOnly bool) ([]wasi.Mount, error) {
	var mounts []wasi.Mount
	for _, spec := range specs {
		drive := ""
		if len(filepath.VolumeName(spec)) == len("C:") && strings.HasPrefix(spec[1:], ":::") {
			drive = spec[:2]
		}
		host, guest, renamed := strings.Cut(spec[len(drive):], "::")
		host = drive + host
		if !renamed {
			guest = filepath.ToSlash(host)
		}
		if host == "" || guest == "" {
			return nil, fmt.Errorf("directory %q is not of the form HOST or HOST::GUEST", spec)
		}
		mounts = append(mounts, wasi.Mount{Path: guest, Dir: host, ReadOnly: readOnly})
	}
	return mounts, nil
}

// environment returns the variables that specs ask for. NAME=VALUE sets one, and NAME passes on
// this process's, if it has it. Of several with one name, the last counts.
func environment(specs []string) []string {
	var env []string
	for _, spec := range specs {
		name, value, known := strings.Cut(spec, "=")
		if !known {
			if value, known = os.LookupEnv(name); !known {
				continue
			}
		}
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		env = append(env, name+"="+value)
	}
	return env
}
