// Package images tests compiling, saving and opening through the public API: what goes into images
// and debug files, and what comes back out.
package images
