package main

// A library is a module that uses wazero, and how to run its tests.
type library struct {
	name, module, version string
	packages              []string
	tags                  string
	// data is a folder that the module leaves out, and dataVersion an earlier version that has it.
	data, dataVersion string
	// plugins match the Go files, each a plugin, that the tests expect to find built beside themselves.
	plugins []string
	// network has, by package, the tests that would reach the network. They are not run.
	network map[string]string
	// quick ones take a few seconds.
	quick bool
	// differences lists the tests that end otherwise on the stand-in.
	differences []difference
}

// A difference is why some tests do, each named by its package and itself.
type difference struct {
	reason string
	tests  []string
}

var everything = []string{"./..."}

var libraries = []library{
	{
		name: "pdfium", module: "github.com/klippa-app/go-pdfium", version: "v1.21.5",
		packages: []string{"./webassembly/...", "./internal/implementation_webassembly"}, // The others are of its cgo back ends.
		data:     "shared_tests/testdata", dataVersion: "v1.21.2",
	},
	{
		name: "sqlite", module: "github.com/ncruces/go-sqlite3", version: "v0.30.5", packages: everything,
		network: map[string]string{"ext/lines": "^Example$", "ext/serdes": "^Test_northwind$", "vfs/readervfs": "^Example_http$"},
	},
	{name: "sqlite-0.32", module: "github.com/ncruces/go-sqlite3", version: "v0.32.0", packages: []string{".", "./driver", "./tests"}},
	{
		name: "extism", module: "github.com/extism/go-sdk", version: "v1.7.1", packages: everything,
		network: map[string]string{".": "^TestWasmUrl$|^TestHTTP"},
	},
	{
		name: "http-wasm", module: "github.com/http-wasm/http-wasm-host-go", version: "v0.7.0", packages: everything, quick: true,
		differences: []difference{{"they compare a whole error with wazero's, and the stand-in's has Pith's trace", []string{
			"./handler TestNewMiddleware/panic_on__start", "./handler TestMiddlewareHandleRequest_Error/panic",
			"./handler TestMiddlewareHandleResponse_Error/panic", "./handler TestMiddlewareHandleResponse_Error/set_header_value_request",
		}}},
	},
	{name: "webp", module: "github.com/gen2brain/webp", version: "v0.5.5", packages: everything, tags: "nodynamic", quick: true},
	{name: "avif", module: "github.com/gen2brain/avif", version: "v0.4.4", packages: everything, tags: "nodynamic"},
	{name: "heic", module: "github.com/gen2brain/heic", version: "v0.4.5", packages: everything, tags: "nodynamic"},
	{
		name: "go-plugin", module: "github.com/knqyf263/go-plugin", version: "v0.9.0", packages: everything,
		plugins: []string{"examples/*/plugin*/*.go", "tests/*/plugin*/*.go"},
		network: map[string]string{"examples/host-functions": "^Test_main$"},
	},
	{name: "re2", module: "github.com/wasilibs/go-re2", version: "v1.10.0", packages: everything},
	{name: "pgquery", module: "github.com/wasilibs/go-pgquery", version: "v0.0.0-20261106060434-4301e51f8dbf", packages: everything},
}
