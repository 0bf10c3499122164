// Package wasi_snapshot_preview1 gives guests WASI preview 1, as each one's wazero.ModuleConfig says.
package wasi_snapshot_preview1

import (
	"context"
	"strings"
	"sync"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
	"github.com/tetratelabs/wazero/internal/engine"
)

// ModuleName is what guests import it as.
const ModuleName = "wasi_snapshot_preview1"

// Instantiate adds the module to a runtime.
func Instantiate(ctx context.Context, r wazero.Runtime) (api.Closer, error) {
	return NewBuilder(r).Instantiate(ctx)
}

// MustInstantiate is like Instantiate, but panics for an error.
func MustInstantiate(ctx context.Context, r wazero.Runtime) {
	if _, err := Instantiate(ctx, r); err != nil {
		panic(err)
	}
}

// A Builder is a [wazero.HostModuleBuilder] that has the functions already.
type Builder interface {
	Compile(context.Context) (wazero.CompiledModule, error)
	Instantiate(context.Context) (api.Closer, error)
}

// NewBuilder returns one for a runtime.
func NewBuilder(r wazero.Runtime) Builder {
	b := builder{r.NewHostModuleBuilder(ModuleName)}
	NewFunctionExporter().ExportFunctions(b.HostModuleBuilder)
	return b
}

type builder struct{ wazero.HostModuleBuilder }

func (b builder) Instantiate(ctx context.Context) (api.Closer, error) {
	return b.HostModuleBuilder.Instantiate(ctx)
}

// A FunctionExporter adds the functions to any module, in which the host can then replace some.
type FunctionExporter interface {
	ExportFunctions(wazero.HostModuleBuilder)
}

// NewFunctionExporter returns one.
func NewFunctionExporter() FunctionExporter { return exporter{} }

type exporter struct{}

func (exporter) ExportFunctions(b wazero.HostModuleBuilder) {
	for _, f := range functions() {
		added := b.NewFunctionBuilder().WithGoModuleFunction(f.call, f.Params, f.Results)
		if f.Results != nil {
			added.WithResultNames("errno")
		}
		added.Export(f.name)
	}
}

const names = `args_get args_sizes_get environ_get environ_sizes_get clock_res_get clock_time_get
	fd_advise fd_allocate fd_close fd_datasync fd_fdstat_get fd_fdstat_set_flags fd_fdstat_set_rights
	fd_filestat_get fd_filestat_set_size fd_filestat_set_times fd_pread fd_prestat_get fd_prestat_dir_name
	fd_pwrite fd_read fd_readdir fd_renumber fd_seek fd_sync fd_tell fd_write
	path_create_directory path_filestat_get path_filestat_set_times path_link path_open path_readlink
	path_remove_directory path_rename path_symlink path_unlink_file
	poll_oneoff proc_exit proc_raise sched_yield random_get sock_accept sock_recv sock_send sock_shutdown`

type function struct {
	name string
	definition.Signature
	call api.GoModuleFunction
}

// functions are Pith's own, but for those that replace.go has.
var functions = sync.OnceValue(func() (list []function) {
	var imports pith.Imports
	wasi.Define(&imports)
	replaced := replacements(&imports)
	for name := range strings.FieldsSeq(names) {
		native := engine.Native{Func: imports.Func(ModuleName, name)}
		f := function{name, native.Signature(), native}
		if own, ok := replaced[name]; ok {
			f.call = own
		}
		list = append(list, f)
	}
	return list
})
