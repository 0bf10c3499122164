package runtime

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wat"
)

// This file walks a guest's stack as perf does. It shares nothing with Pith's own walker or tables: it
// reads the process's memory and maps from the kernel, and the debug file with the standard library.

// hasRawChain says whether the kernel tells those.
const hasRawChain = runtime.GOOS == "linux"

// A mappedImage is an image that runs from its file.
type mappedImage struct {
	*pith.Image
	path string
	// start and end are known once it has been instantiated.
	start, end uint64
	// scopes has every function, and after it the calls that were inlined into it, outermost first.
	scopes []scope
}

type scope struct {
	name       string
	start, end uint64
}

func mapImage(t *testing.T, text string, options *pith.CompileOptions) *mappedImage {
	t.Helper()
	compiled := must(pith.Compile(t.Context(), must(wat.Assemble(text)), options))
	defer compiled.Close()
	path := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "guest.pith")
	if err := compiled.Save(path, nil); err != nil {
		t.Fatal(err)
	}
	img := &mappedImage{Image: must(pith.Open(path, nil)), path: path, scopes: readScopes(path + ".debug")}
	t.Cleanup(func() { img.Close() })
	if err := img.LoadDebugFile(path + ".debug"); err != nil {
		t.Fatal(err)
	}
	return img
}

func readScopes(path string) (scopes []scope) {
	file := must(elf.Open(path))
	defer file.Close()
	for _, s := range must(file.Symbols()) {
		if s.Name == "fiber" {
			scopes = append(scopes, scope{boundary, s.Value, s.Value + s.Size})
		}
	}
	data, names := must(file.DWARF()), map[dwarf.Offset]string{}
	for r := data.Reader(); ; {
		e := must(r.Next())
		if e == nil {
			return scopes
		}
		name, _ := e.Val(dwarf.AttrName).(string)
		if origin, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
			name = names[origin]
		}
		if names[e.Offset] = name; e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine {
			for _, span := range must(data.Ranges(e)) {
				scopes = append(scopes, scope{name, span[0], span[1]})
			}
		}
	}
}

// namesAt returns the calls at an address, innermost first, and whether it is in the image.
func (img *mappedImage) namesAt(address uint64) (names []string, ok bool) {
	if img.end == 0 {
		pattern := regexp.MustCompile(`(?m)^(\w+)-(\w+) r-xp 0+ .* ` + regexp.QuoteMeta(img.path) + `$`)
		m := pattern.FindStringSubmatch(string(must(os.ReadFile("/proc/self/maps"))))
		img.start, img.end = must(strconv.ParseUint(m[1], 16, 64)), must(strconv.ParseUint(m[2], 16, 64))
	}
	for _, s := range slices.Backward(img.scopes) {
		if offset := address - img.start; s.start <= offset && offset < s.end {
			names = append(names, s.name)
		}
	}
	return names, img.start <= address && address < img.end
}

// rawChain follows the frame pointers of a guest that is in a host function, as far as the Go code that
// entered it. It returns the names outermost first.
func rawChain(store *pith.Store, images ...*mappedImage) ([]string, error) {
	memory := must(os.Open("/proc/self/mem"))
	defer memory.Close()
	fp := reflect.ValueOf(store).Elem().FieldByName("thread").FieldByName("m").Elem().FieldByName("guest").FieldByName("fp").Uint()
	var chain []string
	var pc uint64
	for inGuest := true; inGuest; {
		var record [16]byte
		if _, err := memory.ReadAt(record[:], int64(fp)); err != nil {
			return chain, err
		}
		fp, pc = binary.LittleEndian.Uint64(record[:]), binary.LittleEndian.Uint64(record[8:])-1
		inGuest = slices.ContainsFunc(images, func(img *mappedImage) bool {
			names, ok := img.namesAt(pc)
			chain = append(chain, names...)
			return ok
		})
	}
	if slices.Reverse(chain); !strings.Contains(runtime.FuncForPC(uintptr(pc)).Name(), "pith/internal/vm/exec.") {
		return chain, fmt.Errorf("it ends at %#x, which is not in the runtime", pc)
	}
	return chain, nil
}
