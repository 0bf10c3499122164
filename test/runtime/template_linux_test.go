//go:build amd64 || arm64

package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pithwasm/pith"
)

// templateMappings counts those with some permissions: rw for a memory's, and r for the image's own too.
func templateMappings(permissions string) int {
	return len(regexp.MustCompile(`(?m)^\S+ `+permissions+`.*pith-data`).FindAll(must(os.ReadFile("/proc/self/maps")), -1))
}

func TestATemplateLivesFromTheSecondInstanceUntilTheLastUser(t *testing.T) {
	text, contents := withData(8, "x", "")
	img := compile(t, text)
	_, descriptors := usage()
	for range 2 {
		soil(t, img, contents, 0).Close()
	}
	if n := templateMappings("rw"); n != 0 {
		t.Fatalf("%d mappings of a template after two instances", n)
	}
	last := must(img.Instantiate(t.Context(), nil))
	soil(t, img, contents, 0).Close()
	img.Close()
	if got := must(last.Call(t.Context(), "load", pith.I32(dataAddress)))[0].I32(); got != 'x' || templateMappings("rw") != 2 {
		t.Errorf("the last instance reads %d, with %d mappings of the template", got, templateMappings("rw"))
	}
	last.Close()
	if _, now := usage(); now != descriptors || templateMappings("r") != 0 {
		t.Errorf("%d descriptors and %d mappings are left", now-descriptors, templateMappings("r"))
	}
}

func TestAnImageHasOneTemplateAtMost(t *testing.T) {
	data := strings.Repeat("x", dataSize)
	img := compile(t, fmt.Sprintf(`(module (memory 8) (memory 8) (data (memory 0) (i32.const 0) %q) (data (memory 1) (i32.const 0) %[1]q))`, data))
	_, before := usage()
	for range 3 {
		must(img.Instantiate(t.Context(), nil)).Close()
	}
	if _, after := usage(); after != before+1 {
		t.Errorf("it holds %d descriptors", after-before)
	}
}

func TestDataThatLiesFarApartGetsNoTemplate(t *testing.T) {
	text, _ := withData(1000, "x", `(data (i32.const 60_000_000) "far")`)
	img := compile(t, text)
	for range 3 {
		must(img.Instantiate(t.Context(), nil)).Close()
	}
	if n := templateMappings("rw"); n != 0 {
		t.Errorf("%d mappings of a template", n)
	}
}

func TestASnapshotGetsATemplateThatHoldsNoZeros(t *testing.T) {
	img, contents := scattered(t, "")
	for range 2 {
		soil(t, img, contents, 0).Close()
	}
	instanceOf(t, img, nil)
	var sizes []int64
	for _, path := range must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(path); strings.Contains(target, "pith-data") {
			sizes = append(sizes, must(os.Stat(path)).Sys().(*syscall.Stat_t).Blocks*512)
		}
	}
	if templateMappings("rw") != 1 || len(sizes) != 1 || sizes[0] > int64(len(contents))/4 {
		t.Errorf("%d mappings of templates that take %d bytes, for a memory of %d", templateMappings("rw"), sizes, len(contents))
	}
}

func TestDataIsCopiedWhereNoTemplateCanBeMade(t *testing.T) {
	isolated(t, func(t *testing.T) {
		text, contents := withData(8, "x", "")
		img := compile(t, text)
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: dataSize / 2, Max: dataSize / 2}); err != nil {
			t.Fatal(err)
		}
		for range 4 {
			soil(t, img, contents, 0).Close()
		}
	})
}
