package compat

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/wire"
)

// withRecord returns a debug file as a later version might write it, with one more record.
func withRecord(b []byte, tag container.Tag, contents []byte) []byte {
	pre := must(container.ReadPreamble(b, uint64(len(b)), container.DebugFile))
	b = wire.AppendBytes(wire.Append(slices.Clone(b[:pre.Records+pre.RecordsSize]), tag), contents)
	binary.LittleEndian.PutUint64(b[0xf0:], uint64(len(b)))
	binary.LittleEndian.PutUint32(b[0xfc:], uint32(uint64(len(b))-pre.Records))
	binary.LittleEndian.PutUint32(b[0xec:], container.Checksum(b, b[pre.Records:]))
	return b
}

// Package image tests the same of images.
func TestDebugFilesOfALaterVersion(t *testing.T) {
	old := []byte(read(fixtures()[0].debug()))
	if _, err := debuginfo.Load(withRecord(old, 1000, []byte("new"))); err != nil {
		t.Errorf("an unknown record gives %v", err)
	}
	_, err := debuginfo.Load(withRecord(old, container.TagRequires, wire.AppendList(nil, []string{"packed-lines"}, wire.AppendBytes)))
	if err == nil || !strings.Contains(err.Error(), `the debug file requires "packed-lines"`) {
		t.Errorf("an unknown feature gives %v", err)
	}
	old[0xe8] = 99
	if _, err := debuginfo.Load(old); err == nil || !strings.Contains(err.Error(), "format version 99") {
		t.Errorf("a later format gives %v", err)
	}
}
