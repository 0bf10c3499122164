// Package compat checks that the images, debug files and logs of every released format still work.
// Each folder of testdata was written once, by the version that its files name.
package compat
