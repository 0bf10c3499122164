//go:build linux || darwin || freebsd

package host

import "syscall"

type socketHandle = int

func closeSocket(socket socketHandle) error { return syscall.Close(socket) }

// reuseAddress lets a socket have the address of a connection that has ended.
func reuseAddress(socket socketHandle) error {
	return syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
}
