package image

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/container"
)

const (
	shortRecord = "twenty-four bytes of one\x00\x00\x00\x00\x00\x00\x00\x00"
	manyRecords = 20_000
)

func TestOnlyManyRunsInFewGroupsAreIndexed(t *testing.T) {
	for name, c := range map[string]struct {
		contents string
		indexed  bool
	}{
		"few runs":        {strings.Repeat(shortRecord, 1000), false},
		"one long run":    {strings.Repeat("x", 1<<20), false},
		"a run in a page": {strings.Repeat("x"+string(make([]byte, 4096)), 2000), false},
		"many runs":       {strings.Repeat(shortRecord, manyRecords), true},
	} {
		img := mustBuild(t, &Contents{Program: withData(200, active(0, c.contents))})
		if size := img.records.Size(container.TagDataIndex); size > 0 != c.indexed || size > len(img.Bytes())/2000 {
			t.Errorf("%s: the index has %d of %d bytes", name, size, len(img.Bytes()))
		}
	}
}

func TestAnIndexGivesWhatMeasuringDoesAndCountsOnlyWithTheChecksum(t *testing.T) {
	records := strings.Repeat(shortRecord, manyRecords)
	built := mustBuild(t, &Contents{Program: withData(200, active(5, records), active(1<<22, strings.Repeat("x", 200_000)+records))})
	want, index := built.Program.Preloads, built.records[container.TagDataIndex]
	check := func(what string, b []byte, opts OpenOptions) {
		t.Helper()
		if img, err := Load(b, opts); err != nil || !reflect.DeepEqual(img.Program.Preloads, want) {
			t.Errorf("%s gives other contents (%v)", what, err)
		}
	}
	check("the index", built.Bytes(), OpenOptions{})

	damaged := slices.Clone(built.Bytes())
	damaged[bytes.Index(damaged, index)+len(index)-1] ^= 1
	check("a damaged index", damaged, OpenOptions{SkipChecksum: true})
	if _, err := Load(damaged, OpenOptions{}); err == nil {
		t.Error("a damaged index passes the checksum")
	}

	const checksumAt = 0xec
	binary.LittleEndian.PutUint32(damaged[checksumAt:], container.Checksum(damaged, damaged[container.PreambleSize:]))
	if img, err := Load(damaged, OpenOptions{}); err != nil || img.Program.Preloads[0].Size == want[0].Size {
		t.Errorf("the index of an intact file is not used (%v)", err)
	}
}
