package image

import (
	"iter"

	"github.com/pithwasm/pith/internal/container"
)

// Record is one record of an image, with its size in the file.
type Record struct {
	Tag   container.Tag
	Name  string
	Part  PartName
	Bytes int
	// Entries has the size of each type, table, import, export, element segment or data segment,
	// in the order of the Program. With the record's tag, length and count they add up to Bytes.
	Entries []int
}

// Records lists the records that hold the Program.
func (img *Image) Records() []Record {
	var records []Record
	for _, r := range programRecords {
		records = append(records, Record{r.tag, r.name, r.part, img.records.Size(r.tag), entrySizes(r.tag, *img.Program)})
	}
	return records
}

func entrySizes(tag container.Tag, p Program) []int {
	switch tag {
	case container.TagTypes:
		sizes := make([]int, len(p.Types))
		for i, used := range usedTypes(&p) {
			sizes[i] = len(appendType(nil, &p, i, used))
		}
		return sizes
	case container.TagTables:
		return measure(&p, &p.Tables, appendTables)
	case container.TagImports:
		return measure(&p, &p.Imports, appendImports)
	case container.TagExports:
		return measure(&p, &p.Exports, appendExports)
	case container.TagElems:
		return measure(&p, &p.Elems, appendElems)
	case container.TagDatas:
		return measure(&p, &p.Datas, appendDatas)
	}
	return nil
}

// measure returns the size of each entry of a list in p, which it changes. An entry's encoding may
// depend on the one before, so its size is what it adds to a list of that one alone.
func measure[T any](p *Program, list *[]T, encode func([]byte, *Program) []byte) []int {
	all := *list
	sizes := make([]int, len(all))
	var b []byte
	for i := range all {
		*list = all[max(i-1, 0):i]
		b = encode(b[:0], p)
		without := len(b)
		*list = all[max(i-1, 0) : i+1]
		b = encode(b[:0], p)
		sizes[i] = len(b) - without
	}
	return sizes
}

// Runs yields the address and the bytes of each run that the file holds, in order.
func (s *sparse) Runs() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		at, stored := uint64(0), s.stored
		var skip, length uint64
		for i := 0; i < len(s.runs); {
			skip, i = number(s.runs, i)
			length, i = number(s.runs, i)
			if !yield(at+skip, stored[:length]) {
				return
			}
			at, stored = at+skip+length, stored[length:]
		}
	}
}

// SizeWith returns the size that the file would have with another header and other trace information.
func (img *Image) SizeWith(h Header, frames, sources []byte) int {
	records := img.records
	records[container.TagHeader], records[container.TagCompactFrames], records[container.TagSources] = h.Record(), frames, sources
	f := container.File{Kind: container.Image, Code: img.Program.Code, Records: &records}
	if img.DebugLink != "" {
		f.Sections = append(f.Sections, debugLink(img.DebugLink, nil))
	}
	return int(f.Size())
}
