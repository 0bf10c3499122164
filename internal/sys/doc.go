// Package sys is all that Pith asks of the operating system, apart from WASI: address space, mapped files,
// signals, timers, the processor's features and locks on files. A port to another system adds files here.
//
// The files without a system in their names are the contract, and unsupported.go lists what a port must
// define. notlinux.go stands in for the rest.
//
// Where nothing can run, Supported is false, and what would be the first step fails with ErrCannotRun.
//
// All of the runtime's address space comes from here, as Regions, so that one budget can leave the host
// enough of it.
package sys
