package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// sizes is what each contender makes of one program.
type sizes struct {
	megabytes []float64
	// lessData is the file without the data segments, and machineCode its code alone. Both are over the wasm code.
	lessData, machineCode []float64
}

func (s *session) measureSize() []*table {
	contenders := slices.DeleteFunc(s.runners(), func(c contender) bool { return c.control })
	files := s.newTable("Size of the compiled file, MB", contenders)
	ratios := s.newTable("Size: (compiled file − data segments) / wasm code", contenders)
	code := s.newTable("Size: machine code / wasm code", contenders)
	for _, p := range s.programs {
		got := s.sizes(p, contenders)
		files.add(p.Name, got.megabytes)
		ratios.add(p.Name, got.lessData)
		code.add(p.Name, got.machineCode)
	}
	return withMeans(files, ratios, code)
}

func (s *session) sizes(p *program, contenders []contender) (got sizes) {
	for _, c := range contenders {
		file, code, err := s.compiledSize(c.engineKind, p)
		if err != nil {
			s.fail(actionCompile, c, p, err)
			file, code = math.NaN(), math.NaN()
		}
		got.megabytes = append(got.megabytes, file/megabyte)
		if !c.needsModule {
			file -= float64(p.dataBytes)
		}
		got.lessData = append(got.lessData, file/float64(p.codeBytes))
		got.machineCode = append(got.machineCode, code/float64(p.codeBytes))
	}
	return got
}

// compiledSize returns the bytes that an engine saves for a program, and how many of them are machine code.
func (s *session) compiledSize(kind *engineKind, p *program) (file, code float64, err error) {
	dir, err := s.compiled(kind, p)
	if err != nil {
		return 0, 0, err
	}
	codeSize := textSize
	if kind.codeSize != nil {
		codeSize = kind.codeSize
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		n, err := codeSize(data)
		file, code = file+float64(len(data)), code+float64(n)
		return err
	})
	return file, code, err
}

// textSize returns the size of an ELF file's code.
func textSize(file []byte) (uint64, error) {
	f, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		return 0, err
	}
	text := f.Section(".text")
	if text == nil {
		return 0, errors.New("the compiled file has no .text")
	}
	return text.Size, nil
}

// wazeroCodeSize reads an entry of wazero's or wazy's cache. That starts with six letters, a version after
// its length, the functions' offsets after their count, and the length of the code.
func wazeroCodeSize(file []byte) (uint64, error) {
	r := bytes.NewReader(file)
	var head struct {
		_             [6]byte
		VersionLength uint8
	}
	var functions uint32
	var size uint64
	readAfter := func(skip int64, value any) error {
		_, err := r.Seek(skip, io.SeekCurrent)
		return errors.Join(err, binary.Read(r, binary.LittleEndian, value))
	}
	err := readAfter(0, &head)
	err = errors.Join(err, readAfter(int64(head.VersionLength), &functions))
	err = errors.Join(err, readAfter(8*int64(functions), &size))
	if err != nil || size > uint64(r.Len()) {
		return 0, errors.New("the cache's entry is in an unknown format")
	}
	return size, nil
}
