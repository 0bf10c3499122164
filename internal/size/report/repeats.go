package report

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/size"
)

const (
	// block is the unit of the index. A repeat twice as long always holds a whole one.
	block = 16
	// minRepeat is the shortest repeat that is reported.
	minRepeat   = 2 * block
	sampleBytes = 40
)

// repeat says that length bytes at at are the same as those at source, which end before at.
type repeat struct {
	source, at, length int
}

// findRepeats parses data as an LZ77 compressor does: it looks up every position in an index of
// the aligned blocks before it, extends a match both ways, and goes on from its end. So no two
// repeats overlap. Neither side of one crosses a wall; walls rise, and the last is len(data).
func findRepeats(data []byte, walls []int) []repeat {
	var repeats []repeat
	index := make(map[[block]byte]int, len(data)/block)
	around := func(at int) (start, end int) {
		i, _ := slices.BinarySearch(walls, at+1)
		if i > 0 {
			start = walls[i-1]
		}
		return start, walls[i]
	}
	indexed, done := 0, 0
	for at := 0; at+block <= len(data); at++ {
		for ; indexed+block <= at; indexed += block {
			if _, known := index[[block]byte(data[indexed:])]; !known {
				index[[block]byte(data[indexed:])] = indexed
			}
		}
		source, ok := index[[block]byte(data[at:])]
		if !ok {
			continue
		}
		start, end := around(at)
		sourceStart, sourceEnd := around(source)
		r := repeat{source, at, 0}
		for r.at+r.length < end && r.source+r.length < min(sourceEnd, r.at) && data[r.source+r.length] == data[r.at+r.length] {
			r.length++
		}
		for r.at > max(start, done) && r.source > sourceStart && r.source+r.length < r.at && data[r.source-1] == data[r.at-1] {
			r = repeat{r.source - 1, r.at - 1, r.length + 1}
		}
		if r.length >= minRepeat {
			repeats, done = append(repeats, r), r.at+r.length
			at = max(at, done-1)
		}
	}
	return repeats
}

// storedRun is a run of data at its offset among all the images' data.
type storedRun struct {
	size.Run
	offset int
	image  *size.Image
}

// repeatedData returns the copies of each repeated run of data, the earliest first, and a sample
// by the address of that one.
func repeatedData(images []*size.Image) ([][]Copy, map[*uint64]string) {
	var data []byte
	var runs []storedRun
	var walls []int
	for _, img := range images {
		imageRuns := img.DataRuns()
		for i, run := range imageRuns {
			runs, data = append(runs, storedRun{run, len(data), img}), append(data, run.Bytes...)
			// The zeros between the runs of a segment take no room, so a repeat may span them. So
			// it may the ranges of addresses that stand in for segments.
			if i+1 == len(imageRuns) || run.Owner != imageRuns[i+1].Owner && run.Owner.Index != size.NoIndex {
				walls = append(walls, len(data))
			}
		}
	}
	copyAt := func(offset, length int) Copy {
		i, _ := slices.BinarySearchFunc(runs, offset+1, func(r storedRun, offset int) int { return cmp.Compare(r.offset, offset) })
		run := &runs[i-1]
		return Copy{File: run.image.Path, Name: run.Owner.Name, Bytes: length, Address: new(run.Address + uint64(offset-run.offset)), image: run.image}
	}
	var groups classes[[2]int]
	samples := map[*uint64]string{}
	for _, r := range findRepeats(data, walls) {
		key := [2]int{r.source, r.length}
		if _, known := groups.numbers[key]; !known {
			original := copyAt(r.source, r.length)
			groups.add(key, original)
			samples[original.Address] = sample(data[r.source:][:r.length])
		}
		groups.add(key, copyAt(r.at, r.length))
	}
	return groups.lists, samples
}

func sample(b []byte) string {
	b = slices.Clone(b[:min(len(b), sampleBytes)])
	for i, c := range b {
		if c < ' ' || c > '~' {
			b[i] = '.'
		}
	}
	return string(b)
}
