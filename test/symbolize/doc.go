// Package symbolize tests the way from "pith build" through a crash to "pith symbolize", and the
// command with a real debuginfod and the real Dart SDK.
package symbolize
