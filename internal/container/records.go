package container

import "github.com/pithwasm/pith/internal/wire"

// Tag says what a record holds. Files hold these numbers, so they never change. A reader skips
// a tag that it does not know; whatever must not be skipped is also a required feature.
type Tag uint32

// The records. Each kind of file has those that it needs, in any order, at most once each.
const (
	TagRequires Tag = iota
	TagHeader
	TagLayout
	TagTypes
	TagFuncs
	TagTables
	TagMemories
	TagGlobals
	TagImports
	TagExports
	TagElems
	TagDatas
	TagPreloads
	TagCompactFrames
	TagSources
	TagFullFrames
	TagStubs
	TagLinks
	TagOutline
	TagRecording
	TagHeap
	TagTypeNames
	TagTagNames
	TagPlaces
	TagManifest
	TagSnapshot
	TagDataIndex

	numTags
)

// Records holds the contents of a file's records by tag. An absent record is empty.
type Records [numTags][]byte

// Size returns the bytes that the record with the given tag takes in a file.
func (r *Records) Size(tag Tag) int {
	if len(r[tag]) == 0 {
		return 0
	}
	return len(r.appendHead(nil, tag)) + len(r[tag])
}

func (r *Records) appendHead(b []byte, tag Tag) []byte {
	return wire.AppendCount(wire.Append(b, tag), len(r[tag]))
}

func (r *Records) pieces() [][]byte {
	var pieces [][]byte
	for tag := range numTags {
		if len(r[tag]) > 0 {
			pieces = append(pieces, r.appendHead(nil, tag), r[tag])
		}
	}
	return pieces
}

// Read makes r point at the records in b, and reports whether they are well formed.
func (r *Records) Read(b []byte) bool {
	in := wire.NewReader(b)
	for in.More() {
		if tag, contents := Tag(in.Uint32()), in.Bytes(); tag < numTags {
			r[tag] = contents
		}
	}
	return !in.Failed()
}
