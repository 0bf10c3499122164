package wasi

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// This file says what DefineTraced shows of each function. What shows a field returns "" for a bad pointer.

// traceFields is a function so that a host which does not trace links none of it.
func traceFields(name string) traceLine {
	type list = []traceField
	fd, newFD := traceField{"fd", 0, showU32}, func(i int) traceField { return traceField{"new_fd", i, showU32} }
	path := func(i int) traceField { return traceField{"path", i, showPath} }
	newPath := func(i int) traceField { return traceField{"new_path", i, showPath} }
	lookup := traceField{"lookup", 1, showFlags("FOLLOW")}
	fdflags := func(i int) traceField { return traceField{"fdflags", i, showFlags(fdflagNames)} }
	times := func(i int) list {
		return list{{"atime", i, showU64}, {"mtime", i + 1, showU64}, {"set", i + 2, showFlags("ATIME ATIME_NOW MTIME MTIME_NOW")}}
	}
	room, data := traceField{"size", 1, showIovecsSize}, traceField{"data", 1, showIovecs}
	written := func(i int) list { return list{{"size", i, showU32At}} }
	read := func(i int) list { return list{{"size", i, showU32At}, {"data", 1, showRead(i)}} }
	offset, clock := traceField{"offset", 3, showU64}, traceField{"clock", 0, showChoice(clockNames)}

	switch name {
	case "args_sizes_get", "environ_sizes_get":
		return traceLine{nil, list{{"count", 0, showU32At}, {"size", 1, showU32At}}}
	case "clock_res_get":
		return traceLine{list{clock}, list{{"resolution", 1, showU64At}}}
	case "clock_time_get":
		return traceLine{list{clock}, list{{"time", 2, showU64At}}}
	case "fd_advise":
		advice := showChoice("NORMAL SEQUENTIAL RANDOM WILLNEED DONTNEED NOREUSE")
		return traceLine{list{fd, {"offset", 1, showU64}, {"size", 2, showU64}, {"advice", 3, advice}}, nil}
	case "fd_allocate":
		return traceLine{list{fd, {"offset", 1, showU64}, {"size", 2, showU64}}, nil}
	case "fd_close", "fd_datasync", "fd_sync", "fd_prestat_get":
		return traceLine{list{fd}, nil}
	case "fd_fdstat_get":
		return traceLine{list{fd}, list{{"stat", 1, showFdstat}}}
	case "fd_fdstat_set_flags":
		return traceLine{list{fd, fdflags(1)}, nil}
	case "fd_fdstat_set_rights":
		return traceLine{list{fd, {"rights", 1, showHex}, {"inheriting", 2, showHex}}, nil}
	case "fd_filestat_get":
		return traceLine{list{fd}, list{{"stat", 1, showFilestat}}}
	case "fd_filestat_set_size":
		return traceLine{list{fd, {"size", 1, showU64}}, nil}
	case "fd_filestat_set_times":
		return traceLine{append(list{fd}, times(1)...), nil}
	case "fd_pread":
		return traceLine{list{fd, room, offset}, read(4)}
	case "fd_prestat_dir_name":
		return traceLine{list{fd}, list{path(1)}}
	case "fd_pwrite":
		return traceLine{list{fd, data, room, offset}, written(4)}
	case "fd_read":
		return traceLine{list{fd, room}, read(3)}
	case "fd_readdir":
		return traceLine{list{fd, {"size", 2, showU32}, {"cookie", 3, showU64}}, written(4)}
	case "fd_renumber":
		return traceLine{list{fd, newFD(1)}, nil}
	case "fd_seek":
		return traceLine{list{fd, {"offset", 1, showI64}, {"whence", 2, showChoice("SET CUR END")}}, list{{"offset", 3, showU64At}}}
	case "fd_tell":
		return traceLine{list{fd}, list{{"offset", 1, showU64At}}}
	case "fd_write":
		return traceLine{list{fd, data, room}, written(3)}
	case "path_create_directory", "path_remove_directory", "path_unlink_file":
		return traceLine{list{fd, path(1)}, nil}
	case "path_filestat_get":
		return traceLine{list{fd, lookup, path(2)}, list{{"stat", 4, showFilestat}}}
	case "path_filestat_set_times":
		return traceLine{append(list{fd, lookup, path(2)}, times(4)...), nil}
	case "path_link":
		return traceLine{list{fd, lookup, path(2), newFD(4), newPath(5)}, nil}
	case "path_open":
		oflags := traceField{"oflags", 4, showFlags("CREAT DIRECTORY EXCL TRUNC")}
		return traceLine{list{fd, lookup, path(2), oflags, {"rights", 5, showAccess}, fdflags(7)}, list{{"fd", 8, showU32At}}}
	case "path_readlink":
		return traceLine{list{fd, path(1)}, list{{"target", 3, showTarget}}}
	case "path_rename":
		return traceLine{list{fd, path(1), newFD(3), newPath(4)}, nil}
	case "path_symlink":
		return traceLine{list{{"target", 0, showPath}, {"fd", 2, showU32}, path(3)}, nil}
	case "poll_oneoff":
		return traceLine{list{{"for", 0, showSubscriptions}}, list{{"events", 3, showU32At}}}
	case "proc_exit":
		return traceLine{list{{"code", 0, showU32}}, nil}
	case "proc_raise":
		return traceLine{list{{"signal", 0, showU32}}, nil}
	case "random_get":
		return traceLine{list{{"size", 1, showU32}}, nil}
	case "sock_accept":
		return traceLine{list{fd, fdflags(1)}, list{{"fd", 2, showU32At}}}
	case "sock_recv":
		return traceLine{list{fd, room, {"flags", 3, showFlags("PEEK WAITALL")}}, read(4)}
	case "sock_send":
		return traceLine{list{fd, data, room}, written(4)}
	case "sock_shutdown":
		return traceLine{list{fd, {"how", 1, showFlags("RD WR")}}, nil}
	}
	return traceLine{}
}

const (
	fdflagNames   = "APPEND DSYNC NONBLOCK RSYNC SYNC"
	clockNames    = "REALTIME MONOTONIC PROCESS_CPUTIME THREAD_CPUTIME"
	filetypeNames = "UNKNOWN BLOCK_DEVICE CHARACTER_DEVICE DIRECTORY REGULAR_FILE SOCKET_DGRAM SOCKET_STREAM SYMBOLIC_LINK"
	// shownBytes is how much is shown of what is read or written, and shownSubscriptions of a poll.
	shownBytes         = 32
	shownSubscriptions = 8
)

func (c tracedCall) u32(i int) uint32 { return uint32(c.args[i]) }

// at returns the size bytes that parameter i points to, or nil.
func (c tracedCall) at(i int, size uint32) []byte { return c.memory.at(pointer(c.u32(i)), size) }

func showU32(c tracedCall, i int) string { return fmt.Sprint(c.u32(i)) }
func showU64(c tracedCall, i int) string { return fmt.Sprint(c.args[i]) }
func showI64(c tracedCall, i int) string { return fmt.Sprint(int64(c.args[i])) }
func showHex(c tracedCall, i int) string { return fmt.Sprintf("%#x", c.args[i]) }

// A call that has succeeded has checked the pointers to its results.
func showU32At(c tracedCall, i int) string { return fmt.Sprint(le.Uint32(c.at(i, 4))) }
func showU64At(c tracedCall, i int) string { return fmt.Sprint(le.Uint64(c.at(i, 8))) }

func choiceName(names string, value uint32) string {
	if list := strings.Fields(names); uint64(value) < uint64(len(list)) {
		return list[value]
	}
	return fmt.Sprint(value)
}

func flagNames(names string, flags uint32) string {
	var set []string
	for i, name := range strings.Fields(names) {
		if flags&(1<<i) != 0 {
			set, flags = append(set, name), flags&^(1<<i)
		}
	}
	switch {
	case flags != 0:
		set = append(set, fmt.Sprintf("%#x", flags))
	case set == nil:
		return "0"
	}
	return strings.Join(set, "|")
}

func showChoice(names string) func(tracedCall, int) string {
	return func(c tracedCall, i int) string { return choiceName(names, c.u32(i)) }
}

func showFlags(names string) func(tracedCall, int) string {
	return func(c tracedCall, i int) string { return flagNames(names, c.u32(i)) }
}

// showAccess shows the only rights that path_open looks at.
func showAccess(c tracedCall, i int) string {
	asked := rights(c.args[i])
	return flagNames("READ WRITE", uint32(asked&rightRead/rightRead|asked&rightWrite/rightWrite<<1))
}

// quote shows the start of text, which has size bytes in all.
func quote(text []byte, size, limit int) string {
	quoted := strconv.Quote(string(text[:min(size, limit)]))
	if size > limit {
		quoted += "..."
	}
	return quoted
}

func showPath(c tracedCall, i int) string {
	if path := c.at(i, c.u32(i+1)); path != nil {
		return quote(path, len(path), host.MaxPathLen)
	}
	return ""
}

func showTarget(c tracedCall, i int) string {
	return quote(c.at(i, c.u32(i+1)), int(le.Uint32(c.at(i+2, 4))), host.MaxPathLen)
}

// iovecs returns the first bytes of those that parameter i points to, and how many there are in all.
func (c tracedCall) iovecs(i int) (start []byte, size int, ok bool) {
	list, e := c.memory.iovecs(nil, pointer(c.u32(i)), c.u32(i+1))
	for _, b := range list {
		start = append(start, b[:min(len(b), shownBytes-len(start))]...)
	}
	return start, list.Size(), e == success
}

func showIovecsSize(c tracedCall, i int) string {
	if _, size, ok := c.iovecs(i); ok {
		return fmt.Sprint(size)
	}
	return "?"
}

func showIovecs(c tracedCall, i int) string {
	if start, size, ok := c.iovecs(i); ok {
		return quote(start, size, shownBytes)
	}
	return ""
}

// showRead shows as much of the iovecs as parameter count points to. The read may have overwritten either.
func showRead(count int) func(tracedCall, int) string {
	return func(c tracedCall, i int) string {
		if start, size, ok := c.iovecs(i); ok {
			return quote(start, min(size, int(le.Uint32(c.at(count, 4)))), shownBytes)
		}
		return ""
	}
}

func showFdstat(c tracedCall, i int) string {
	b := c.at(i, fdstatSize)
	return fmt.Sprintf("{type=%s, fdflags=%s}", choiceName(filetypeNames, uint32(b[0])), flagNames(fdflagNames, uint32(le.Uint16(b[2:]))))
}

func showFilestat(c tracedCall, i int) string {
	b := c.at(i, filestatSize)
	return fmt.Sprintf("{type=%s, size=%d}", choiceName(filetypeNames, uint32(b[16])), le.Uint64(b[32:]))
}

func showSubscriptions(c tracedCall, i int) string {
	array := c.memory.array(pointer(c.u32(i)), c.u32(i+2), subscriptionSize)
	if array == nil {
		return ""
	}
	var parts []string
	for ; len(array) > 0 && len(parts) < shownSubscriptions; array = array[subscriptionSize:] {
		id, timeout := le.Uint32(array[16:]), timestamp(le.Uint64(array[24:]))
		switch kind := eventtype(array[8]); {
		case kind != eventClock:
			parts = append(parts, fmt.Sprintf("%s %d", choiceName("CLOCK READ WRITE", uint32(kind)), id))
		case le.Uint16(array[40:])&absoluteTime != 0:
			parts = append(parts, fmt.Sprintf("%s at %d", choiceName(clockNames, id), timeout))
		default:
			parts = append(parts, fmt.Sprintf("%s in %v", choiceName(clockNames, id), timeout.duration()))
		}
	}
	if len(array) > 0 {
		parts = append(parts, "...")
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
