// Package targets tests what crosses from one machine to another: images, debug files and crash logs. The other
// machine is the command for arm64 under QEMU.
package targets
