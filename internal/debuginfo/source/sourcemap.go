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

// readSourceMap reads a source map (ECMA-426), whose one generated line is the .wasm file and
// whose columns are offsets in it. The package go-sourcemap will not do: it gives code that a map
// marks as having no source the position of whatever came before.
func readSourceMap(t *table, contents []byte) (bool, error) {
	if contents == nil {
		return false, nil
	}
	var sourceMap struct {
		Version    int
		SourceRoot string
		Sources    []string
		Mappings   string
	}
	if err := json.Unmarshal(bytes.TrimPrefix(contents, []byte("\ufeff")), &sourceMap); err != nil {
		return false, err
	}
	if sourceMap.Version != 3 {
		return false, fmt.Errorf("it has version %d, not 3", sourceMap.Version)
	}
	paths := make([]pathID, len(sourceMap.Sources))
	for i, source := range sourceMap.Sources {
		if sourceMap.SourceRoot != "" {
			source = strings.TrimSuffix(sourceMap.SourceRoot, "/") + "/" + source
		}
		paths[i] = t.pathID(source)
	}
	if err := readMappings(t, strings.TrimRight(sourceMap.Mappings, ";"), paths); err != nil {
		return false, err
	}
	return true, checkMappings(t)
}

func readMappings(t *table, mappings string, paths []pathID) error {
	var state [5]int64 // offset, source, line, column, name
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
		offset := state[0] - int64(t.module.CodeStart)
		if f, ok := funcEndingAfter(t.module, uint64(offset)); ok {
			t.funcs[f].rows = append(t.funcs[f].rows, row{wasm.CodeOffset(offset), at})
		}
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
		total += len(rows)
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
