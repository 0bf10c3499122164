package pith

import (
	"context"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/wasm"
)

// Version is this Pith's version. Every image records the version that built it.
const Version = build.Version

// CompileOptions adjust [Compile]. The zero value, like a nil pointer, gives the defaults.
//
// With a Target, the same module and options always give the same image and the same debug file, on any
// system. Without one, Checks and CPU depend on the machine unless they are set too.
type CompileOptions struct {
	// Workers is how many functions are compiled at once. Zero means GOMAXPROCS.
	Workers int
	// MemoryLimit is the most bytes of memory that compiling may take, on all workers together. Zero means
	// 2 GiB. A module that needs more gets an error that matches [ErrLimit], however many Workers there are.
	MemoryLimit uint64
	// RefuseFeatures lists extensions of WebAssembly that the module must not use. An element may be a list with
	// commas. The error for a module that does names them, and matches [errors.ErrUnsupported].
	//
	//	simd  relaxed-simd  tail-call  function-references  gc  exceptions  legacy-exceptions
	//	memory64  multi-memory  extended-const  threads  stack-switching  wide-arithmetic  custom-page-sizes
	RefuseFeatures []string
	// Progress, if set, is called now and then with the bytes of wasm code that have been compiled
	// and their total. Calls never overlap.
	Progress func(done, total int)
	// Warn, if set, is told about debug information that is broken and a cache that cannot be used.
	// Neither fails a build. Debug information is read when it is first needed, so Warn may be
	// called after Compile has returned.
	Warn func(error)

	// CacheDir, if set, is a folder in which compiled modules are kept and looked for. It is created
	// if need be, processes may share it, and its files may be deleted at any time. They are run
	// as machine code, so nobody who is not trusted may be able to write there.
	CacheDir string

	// Target is the machine that the image is for. The default is this very process, or [LinuxAMD64] where
	// Pith cannot run code. An image for another machine can be saved, but not instantiated.
	Target Target
	// Checks is "guard" or "explicit". Guarded code leaves its checks to guard pages and signals: it is the
	// fastest, runs only on Linux, and reserves gigabytes of address space for each memory. Explicit code checks
	// for itself, and needs none of that. The default is guarded wherever that can run.
	Checks string
	// CPU is the level of the processor: "x86-64-v3" or "x86-64-v2", or "armv8-a". The default is the
	// highest that the Target has.
	CPU string
	// Fuel makes the code count the instructions that it runs, and trap when its store has no fuel left.
	Fuel bool
	// CanonicalNaNs gives every NaN that arithmetic makes the same bits, so that results are the same on every target.
	CanonicalNaNs bool
	// Optimize is "speed", the default, or "size", which gives up a little speed for a smaller image.
	// Traces are exact with either.
	Optimize string
	// PGO lists files of counts that guide the build: hot code is made faster, and the rest smaller. They are summed. One
	// that is damaged, or is of another program, is an error. Warn is told how many functions have changed since.
	PGO []string
	// RecordPGO makes code that counts as it runs, for [Image.WritePGO]. It is slower, and cannot be saved.
	RecordPGO bool
	// Frames says where traces come from. "native" frames cost no code. With "per-function" each
	// function keeps a record of itself, and with "per-call" its callers write that record. The
	// default is native, unless another option needs records; it is then per-function.
	Frames string
	// CallStackFeatures lists the trace information that the image itself keeps, so that a saved
	// image explains its traps without a debug file. An element may be a list with commas.
	//
	//	func-idx  the index of each frame's function
	//	ip        the offset in the .wasm of each call
	//	trap-ip   the offset of the instruction that trapped
	//	names     the names of functions; implies func-idx
	//	lines     files, lines and columns; implies ip and trap-ip unless one of them is given
	//	all       these five
	//
	// With native frames these choose tables, and the machine code is the same for every choice.
	// With recorded frames the first three say what is recorded, and are the default. The others
	// need recorded frames:
	//
	//	values         the arguments of each call
	//	locals         the other locals too; implies values
	//	bounds-checks  an explicit check for room on the stack
	CallStackFeatures []string
	// PerfProfiling counts and times every call, for [Instance.CallCounts]. It needs recorded frames.
	PerfProfiling bool
	// Obfuscate puts short tokens in place of the names and paths that the image keeps. The debug
	// file has the originals, and [SaveOptions] can ask for a map back to them.
	Obfuscate bool

	// NoDebugInfo saves the time and memory that complete traces take. The Image then knows only
	// what CallStackFeatures lists, and [Image.Save] writes no debug file.
	NoDebugInfo bool
	// ModuleDir is the module's folder. A file that the module names for its DWARF or its source
	// map is read only from there or below, and not at all if ModuleDir is empty.
	ModuleDir string
	// DebugSource, if set, is read in place of the file that the module names, wherever it is.
	DebugSource string

	// Verify checks the compiler's own work on every function, which takes several times as long. It
	// is for testing Pith, or a module that seems to be compiled wrongly: Compile fails if a check does.
	Verify bool
}

// Compile validates a module in the binary format and compiles it. It keeps no reference to its bytes.
// If ctx ends, it returns the context's error at once. The error for a module that needs a feature which
// Pith lacks matches [errors.ErrUnsupported].
//
// Unless NoDebugInfo is set, traps in the result have complete traces, with names and lines as far
// as the module gives them. The module's debug information is not read until a trace needs it.
func Compile(ctx context.Context, module []byte, opts *CompileOptions) (*Image, error) {
	config, err := opts.internal()
	if err != nil {
		return nil, err
	}
	config.Borrowed = true
	out, err := build.Compile(ctx, module, config)
	if err != nil {
		return nil, err
	}
	return newImage(out), nil
}

// CompileFile is [Compile] for the module at path. With a CacheDir it is much faster for a large module that
// has been compiled before: the cache keeps a copy of it too, so that it need only be compared.
func CompileFile(ctx context.Context, path string, opts *CompileOptions) (*Image, error) {
	config, err := opts.internal()
	if err != nil {
		return nil, err
	}
	out, err := build.CompileFile(ctx, path, config)
	if err != nil {
		return nil, err
	}
	return newImage(out), nil
}

func (opts *CompileOptions) internal() (build.Config, error) {
	if opts == nil {
		opts = &CompileOptions{}
	}
	target, err := opts.Target.internal()
	if err != nil {
		return build.Config{}, err
	}
	options, err := build.Request{
		Optimize: opts.Optimize, Frames: opts.Frames, Features: opts.CallStackFeatures, PerfProfiling: opts.PerfProfiling, Obfuscate: opts.Obfuscate,
		Checks: opts.Checks, CPU: opts.CPU, Fuel: opts.Fuel, CanonicalNaNs: opts.CanonicalNaNs, Counting: opts.RecordPGO,
	}.Options()
	if err != nil {
		return build.Config{}, err
	}
	refused, err := wasm.ParseFeatures(opts.RefuseFeatures)
	if err != nil {
		return build.Config{}, err
	}
	config := build.Config{
		Target:      target,
		Options:     options,
		Refuse:      refused,
		Workers:     opts.Workers,
		MemoryLimit: opts.MemoryLimit,
		Verify:      opts.Verify,
		Progress:    opts.Progress,
		NoDebugInfo: opts.NoDebugInfo,
		SourceDir:   opts.ModuleDir,
		SourceFile:  opts.DebugSource,
		CacheDir:    opts.CacheDir,
		Warn:        opts.Warn,
	}
	return config, config.UseProfiles(opts.PGO)
}
