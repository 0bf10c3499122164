// Package instrument has the passes that add code to a function, where package opt only takes it away.
// They keep a record in each frame (record.go), count and time calls (counters.go), and make code explicit
// (checks.go and polls.go).
//
// A pass may assume IR that ir.Verify accepts, and must leave it so. What it adds takes the origin of
// the instruction that it is added for, so that traces stay exact.
package instrument
