package wasi

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
)

// DefineTraced is like [Define], but the functions also write a line about each call to log, as strace does:
//
//	path_open(fd=3, lookup=FOLLOW, path="in.txt", oflags=0, rights=READ, fdflags=0) = OK fd=4
//
// A spawned thread's lines start with its ID, as in "[thread 2] ".
// The guest's text is quoted. Lines are written whole and one at a time, and errors in that are ignored.
func DefineTraced(imports *pith.Imports, log io.Writer) {
	t := &tracer{log: log}
	for name, f := range functions() {
		inner := (*vm.Func)(f)
		imports.Define(moduleName, name, (*pith.Func)(vm.NewHostFunc(*inner.Type(), func(s *vm.Store) error {
			return t.trace(name, inner, s)
		})))
	}
	spawn := (*vm.Func)(threadSpawn())
	imports.Define(threadsModule, spawnName, (*pith.Func)(vm.NewHostFunc(*spawn.Type(), func(s *vm.Store) error {
		return t.traceSpawn(spawn, s)
	})))
}

// A tracer writes the lines of DefineTraced.
type tracer struct {
	mu  sync.Mutex
	log io.Writer
}

// patience is how long a call may take before it gets a line that says that it is waiting.
const patience = time.Second

func (t *tracer) print(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = io.WriteString(t.log, line+"\n")
}

func (t *tracer) trace(name string, f *vm.Func, s *vm.Store) error {
	c := tracedCall{args: slices.Clone(s.Thread().Slots()[:len(f.Type().Params)])}
	if inst := (*pith.Caller)(s).Instance(); inst != nil {
		c.memory = new(attachment).view(inst)
	}
	fields := traceFields(name)
	head := threadPrefix(s) + name + "(" + strings.Join(c.describe(fields.in), ", ") + ")"

	told := make(chan struct{})
	waiting := time.AfterFunc(patience, func() {
		t.print(head + " ...")
		close(told)
	})
	err := f.RunHost(s)
	if !waiting.Stop() {
		<-told
	}

	switch e := errno(s.Thread().Slots()[0]); {
	case err != nil:
		t.print(head + " = ?")
	case e != success:
		t.print(head + " = E" + errnoNames[e])
	default:
		t.print(strings.Join(append([]string{head, "= OK"}, c.describe(fields.out)...), " "))
	}
	return err
}

func threadPrefix(s *vm.Store) string {
	if id := s.Thread().ID(); id != 0 {
		return fmt.Sprintf("[thread %d] ", id)
	}
	return ""
}

func (t *tracer) traceSpawn(spawn *vm.Func, s *vm.Store) error {
	slots := s.Thread().Slots()
	head := fmt.Sprintf("%s%s(start_arg=%#x)", threadPrefix(s), spawnName, uint32(slots[0]))
	err := spawn.RunHost(s)
	switch id := int32(slots[0]); {
	case err != nil:
		t.print(head + " = ?")
	case id < 0:
		t.print(head + " = E" + errnoNames[-id])
	default:
		t.print(fmt.Sprintf("%s = OK thread=%d", head, id))
	}
	return err
}

// A tracedCall has what the fields of a line are made from.
type tracedCall struct {
	args   []uint64
	memory memory
}

// A traceField shows a parameter, or with those after it, what it points to.
type traceField struct {
	name  string
	param int
	show  func(c tracedCall, param int) string
}

// traceLine has the fields that are shown before a call, and after it has succeeded.
type traceLine struct{ in, out []traceField }

func (c tracedCall) describe(fields []traceField) (parts []string) {
	for _, f := range fields {
		parts = append(parts, f.name+"="+cmp.Or(f.show(c, f.param), fmt.Sprintf("%#x", uint32(c.args[f.param]))))
	}
	return parts
}

var errnoNames = [...]string{
	1: "2BIG", "ACCES", "ADDRINUSE", "ADDRNOTAVAIL", "AFNOSUPPORT", "AGAIN", "ALREADY", "BADF", "BADMSG", "BUSY",
	11: "CANCELED", "CHILD", "CONNABORTED", "CONNREFUSED", "CONNRESET", "DEADLK", "DESTADDRREQ", "DOM", "DQUOT", "EXIST",
	21: "FAULT", "FBIG", "HOSTUNREACH", "IDRM", "ILSEQ", "INPROGRESS", "INTR", "INVAL", "IO", "ISCONN",
	31: "ISDIR", "LOOP", "MFILE", "MLINK", "MSGSIZE", "MULTIHOP", "NAMETOOLONG", "NETDOWN", "NETRESET", "NETUNREACH",
	41: "NFILE", "NOBUFS", "NODEV", "NOENT", "NOEXEC", "NOLCK", "NOLINK", "NOMEM", "NOMSG", "NOPROTOOPT",
	51: "NOSPC", "NOSYS", "NOTCONN", "NOTDIR", "NOTEMPTY", "NOTRECOVERABLE", "NOTSOCK", "NOTSUP", "NOTTY", "NXIO",
	61: "OVERFLOW", "OWNERDEAD", "PERM", "PIPE", "PROTO", "PROTONOSUPPORT", "PROTOTYPE", "RANGE", "ROFS", "SPIPE",
	71: "SRCH", "STALE", "TIMEDOUT", "TXTBSY", "XDEV", "NOTCAPABLE",
}
