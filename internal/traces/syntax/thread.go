package syntax

import (
	"fmt"
	"strconv"
)

// The line before each stack of a program with threads is ThreadWords, and then IDs and fields after ThreadTag.
const (
	ThreadTag = "[pith-thread:"
	// OtherTag marks every stack but a trace's first.
	OtherTag = "other"
	// MoreKey counts the threads that come later, shown or not, so that a reader can tell which line is next.
	MoreKey = "more"

	// MaxAlike is how many threads one such line may stand for.
	MaxAlike = 4096
)

// AppendThreadWords appends what that line says to people.
func AppendThreadWords(b []byte, first uint32, count int) []byte {
	if count == 1 {
		return fmt.Appendf(b, "thread %d ", first)
	}
	return fmt.Appendf(b, "%d threads ", count)
}

// AppendIDs appends a list such as "1-4,7".
func AppendIDs(b []byte, ids []uint32) []byte {
	follows := func(i int) bool { return 0 < i && i < len(ids) && ids[i] != 0 && ids[i] == ids[i-1]+1 }
	for i, id := range ids {
		switch {
		case follows(i) && follows(i+1):
			continue
		case follows(i):
			b = append(b, '-')
		case i > 0:
			b = append(b, ',')
		}
		b = strconv.AppendUint(b, uint64(id), 10)
	}
	return b
}

// AppendOmittedThreads appends the line that ends a trace which leaves out some threads.
func AppendOmittedThreads(b []byte, count int) []byte {
	if count == 1 {
		return append(b, "... 1 more thread omitted\n"...)
	}
	return fmt.Appendf(b, "... %d more threads omitted\n", count)
}
