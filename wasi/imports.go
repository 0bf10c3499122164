package wasi

import (
	"errors"
	"reflect"
	"sync"
	"unsafe"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/wasi/internal/host"
)

const moduleName = "wasi_snapshot_preview1"

// Define adds the functions of wasi_snapshot_preview1 to imports, and that of wasi-threads. They serve any number of
// instances, each through the System that instantiated it.
func Define(imports *pith.Imports) {
	for name, f := range functions() {
		imports.Define(moduleName, name, f)
	}
	imports.Define(threadsModule, spawnName, threadSpawn())
}

var onlyWASI = sync.OnceValue(func() *pith.Imports {
	imports := new(pith.Imports)
	Define(imports)
	return imports
})

var functions = sync.OnceValue(func() map[string]*pith.Func {
	return map[string]*pith.Func{
		"args_get":                function(call.argsGet),
		"args_sizes_get":          function(call.argsSizesGet),
		"clock_res_get":           function(call.clockResGet),
		"clock_time_get":          function(call.clockTimeGet),
		"environ_get":             function(call.environGet),
		"environ_sizes_get":       function(call.environSizesGet),
		"fd_advise":               function(call.fdAdvise),
		"fd_allocate":             function(call.fdAllocate),
		"fd_close":                function(call.fdClose),
		"fd_datasync":             function(call.fdDatasync),
		"fd_fdstat_get":           function(call.fdFdstatGet),
		"fd_fdstat_set_flags":     function(call.fdFdstatSetFlags),
		"fd_fdstat_set_rights":    function(call.fdFdstatSetRights),
		"fd_filestat_get":         function(call.fdFilestatGet),
		"fd_filestat_set_size":    function(call.fdFilestatSetSize),
		"fd_filestat_set_times":   function(call.fdFilestatSetTimes),
		"fd_pread":                function(call.fdPread),
		"fd_prestat_dir_name":     function(call.fdPrestatDirName),
		"fd_prestat_get":          function(call.fdPrestatGet),
		"fd_pwrite":               function(call.fdPwrite),
		"fd_read":                 function(call.fdRead),
		"fd_readdir":              function(call.fdReaddir),
		"fd_renumber":             function(call.fdRenumber),
		"fd_seek":                 function(call.fdSeek),
		"fd_sync":                 function(call.fdSync),
		"fd_tell":                 function(call.fdTell),
		"fd_write":                function(call.fdWrite),
		"path_create_directory":   function(call.pathCreateDirectory),
		"path_filestat_get":       function(call.pathFilestatGet),
		"path_filestat_set_times": function(call.pathFilestatSetTimes),
		"path_link":               function(call.pathLink),
		"path_open":               function(call.pathOpen),
		"path_readlink":           function(call.pathReadlink),
		"path_remove_directory":   function(call.pathRemoveDirectory),
		"path_rename":             function(call.pathRename),
		"path_symlink":            function(call.pathSymlink),
		"path_unlink_file":        function(call.pathUnlinkFile),
		"poll_oneoff":             function(call.pollOneoff),
		"proc_exit":               pith.HostFunc(procExit),
		"proc_raise":              function(call.procRaise),
		"random_get":              function(call.randomGet),
		"sched_yield":             function(call.schedYield),
		"sock_accept":             function(call.sockAccept),
		"sock_recv":               function(call.sockRecv),
		"sock_send":               function(call.sockSend),
		"sock_shutdown":           function(call.sockShutdown),
	}
})

// errno is what a WASI function returns.
type errno = host.Errno

const success = host.Success

// call is one call of a WASI function.
type call struct {
	*System
	*scratch
	// turn is nil unless the guest has spawned a thread.
	turn   *turn
	op     host.Op
	memory memory
}

var errNoSystem = errors.New("the instance has no WASI system: create it with System.Instantiate or WithSystem")

// maxParams is how many parameters path_open has.
const maxParams = 9

// function makes a host function of f. P points to a struct, whose fields are the parameters.
//
// A host links a copy of [pith.HostFunc] for each struct, which would be 170 kB for WASI. Go shares one
// copy of this among all pointers. That takes unsafe, to keep the struct in the System.
//
//go:noinline
func function[P any](f func(call, P) errno) *pith.Func {
	layout, params, err := exec.LayoutOf(reflect.TypeFor[P]().Elem())
	if err != nil || len(params) > maxParams {
		panic("wasi: a function has parameters that cannot be passed")
	}
	return (*pith.Func)(vm.NewHostFunc(wasm.FuncType{Params: params, Results: errnoResult}, func(s *vm.Store) error {
		c, err := enter((*pith.Caller)(s))
		if err != nil {
			return err
		}
		defer c.leave()
		room := &c.params
		exec.Load(s.Thread().Slots(), &layout, room)
		e := f(c, *(*P)(unsafe.Pointer(&room)))
		s.Thread().Slots()[0] = uint64(e)
		if e == host.ErrIntr {
			return c.interruption()
		}
		return nil
	}))
}

var errnoResult = []wasm.ValType{wasm.I32}

// enter starts a call, which must leave.
func enter(caller *pith.Caller) (call, error) {
	inst := caller.Instance()
	a, ok := pith.State[*attachment](inst)
	switch {
	case !ok:
		return call{}, errNoSystem
	case a.system.guest.Cancelled():
		return call{}, pith.ErrClosed
	}
	c := call{System: a.system, scratch: &a.system.own}
	switch {
	case c.threads.spawned.Load() != nil:
		c.turn = c.takeTurn()
		c.scratch, c.op = &c.turn.scratch, c.turn.waiter.Begin(caller.Context())
	case c.inUse.TryLock():
		c.op = c.guest.Begin(caller.Context())
	default:
		return call{}, pith.ErrBusy
	}
	if !a.begun {
		if err := a.begin((*vm.Instance)(inst)); err != nil {
			c.leave()
			return call{}, err
		}
	}
	c.memory = a.view(inst)
	return c, nil
}

func (c call) leave() {
	clear(c.buffers) // no view of the memory outlives the call
	c.buffers = c.buffers[:0]
	if c.turn != nil {
		c.turn.end()
	}
	c.inUse.Unlock()
	if c.guest.Cancelled() {
		_ = c.release() // Close has returned, so nobody is left to tell
	}
}

// interruption returns why the guest must not go on, or nil.
func (c call) interruption() error {
	if c.guest.Cancelled() {
		return pith.ErrClosed
	}
	return c.op.Context().Err()
}

func procExit(_ *pith.Caller, code uint32) (struct{}, error) {
	return struct{}{}, &ExitError{code}
}
