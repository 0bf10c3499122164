package container

import (
	"hash/crc32"
	"testing"
)

func TestThePlainTableIsCastagnolis(t *testing.T) {
	if *plainTable() != *crc32.MakeTable(crc32.Castagnoli) {
		t.Error("the tables differ")
	}
}
