package host

import "syscall"

type socketHandle = syscall.Handle

func closeSocket(socket socketHandle) error { return syscall.Closesocket(socket) }

// reuseAddress has nothing to do. Here SO_REUSEADDR would let a socket take an address that is in use.
func reuseAddress(socketHandle) error { return nil }
