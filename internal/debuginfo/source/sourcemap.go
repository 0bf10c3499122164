package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
)

// sourceMap is a source map (ECMA-426), whose one generated line is the .wasm file and whose
// columns are offsets in it. An index map has Sections, each with a map that counts from its offset.
type sourceMap struct {
	Version    int
	SourceRoot string
	Sources    []string
	Mappings   string
	Sections   []struct {
		Offset struct{ Line, Column uint32 }
		Map    *sourceMap
	}
}

// readSourceMap reads the JSON of a sourceMap. The package go-sourcemap will not do: it gives code
// that a map marks as having no source the position of whatever came before.
func readSourceMap(t *table, contents []byte) (bool, error) {
	if contents == nil {
		return false, nil
	}
	contents = bytes.TrimPrefix(contents, []byte("\ufeff"))
	// A server may put a line before the map that keeps it from being run as a script.
	if rest, ok := bytes.CutPrefix(contents, []byte(")]}'")); ok {
		contents = rest[max(bytes.IndexAny(rest, "\r\n{"), 0):]
	}
	var m sourceMap
	if err := json.Unmarshal(contents, &m); err != nil {
		return false, err
	}
	if err := m.read(t, 0); err != nil {
		return false, err
	}
	return true, checkMappings(t)
}

// read adds the rows of a map whose columns count from start.
func (m *sourceMap) read(t *table, start int64) error {
	if m.Version != 3 {
		return fmt.Errorf("it has version %d, not 3", m.Version)
	}
	for _, s := range m.Sections {
		if s.Map == nil || s.Offset.Line != 0 {
			return errors.New("one of its sections has no map, or is not on the first line")
		}
		// The last row of the section before ends here.
		at := start + int64(s.Offset.Column)
		addMapping(t, at, position{})
		if err := s.Map.read(t, at); err != nil {
			return err
		}
	}
	mappings := strings.TrimRight(m.Mappings, ";")
	if mappings == "" {
		return nil
	}
	paths := make([]pathID, len(m.Sources))
	for i, source := range m.Sources {
		if m.SourceRoot != "" {
			source = strings.TrimSuffix(m.SourceRoot, "/") + "/" + source
		}
		paths[i] = t.pathID(source)
	}
	return readMappings(t, start, mappings, paths)
}

func addMapping(t *table, fileOffset int64, at position) {
	offset := fileOffset - int64(t.module.CodeStart)
	if f, ok := funcEndingAfter(t.module, uint64(offset)); ok {
		t.funcs[f].rows = append(t.funcs[f].rows, row{wasm.CodeOffset(offset), at})
	}
}

func readMappings(t *table, start int64, mappings string, paths []pathID) error {
	state := [5]int64{start} // offset, source, line, column, name
	for segment := range strings.SplitSeq(mappings, ",") {
		fields := 0
		for rest := segment; rest != ""; fields++ {
			delta, n := readVLQ(rest)
			if n == 0 || fields == len(state) {
				return fmt.Errorf("malformed segment %.20q", segment)
			}
			state[fields] += delta
			rest = rest[n:]
		}
		var at position
		switch {
		case fields == 1: // code that has no source
		case fields < 4 || state[1] < 0 || state[1] >= int64(len(paths)) || state[2] < -1 || state[3] < -1:
			return fmt.Errorf("malformed segment %.20q", segment)
		default:
			at = position{paths[state[1]], uint32(state[2] + 1), uint32(state[3] + 1)}
		}
		addMapping(t, state[0], at)
	}
	return nil
}

// readVLQ returns the number at the start of s and its length, which is 0 if it is malformed.
func readVLQ(s string) (value int64, n int) {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	const more = 32
	for i := range min(len(s), 7) {
		digit := int64(strings.IndexByte(digits, s[i]))
		if digit < 0 {
			break
		}
		value |= digit % more << (5 * i)
		if digit < more && value>>1 <= math.MaxInt32 {
			return (value >> 1) * (1 - 2*(value&1)), i + 1
		}
	}
	return 0, 0
}

// checkMappings sorts the rows, and refuses a map that was made for another build. Nothing in a
// map identifies its module, but with any other, about half of its offsets fall inside instructions.
func checkMappings(t *table) error {
	var r wasm.Reader
	total, inside := 0, 0
	for f, info := range t.funcs {
		rows := info.rows
		if len(rows) == 0 {
			continue
		}
		slices.SortStableFunc(rows, func(a, b row) int { return int(a.start) - int(b.start) })
		for _, r := range rows {
			if r.line != 0 {
				total++
			}
		}
		if err := r.ResetBody(t.module, wasm.FuncIndex(f)); err != nil {
			return err
		}
		for first := true; r.More(); first = false {
			instr, err := r.Next()
			if err != nil {
				return err
			}
			for ; len(rows) > 0 && rows[0].start <= instr.Offset; rows = rows[1:] {
				if rows[0].start < instr.Offset && rows[0].line != 0 && !first {
					inside++
				}
			}
		}
	}
	if total == 0 || inside > total/10 {
		return errors.New("it does not match the code")
	}
	return nil
}
