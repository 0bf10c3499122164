// Package records tests recorded frames: against native frames, which share no table with them, and
// against what the guest itself says of its values and calls.
package records
