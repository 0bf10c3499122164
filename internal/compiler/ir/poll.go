package ir

// Poll is the Imm of an OpPoll.
type Poll int64

// NewPoll returns one that subtracts amount. Of that, advance is for code that is still to run, so
// abi.ServicePoll sees the count without it.
func NewPoll(amount, advance int32) Poll { return Poll(uint32(amount)) | Poll(advance)<<32 }

// Amount is as for NewPoll.
func (p Poll) Amount() int64 { return int64(int32(p)) }

// Advance is as for NewPoll, and never negative.
func (p Poll) Advance() int64 { return int64(p >> 32) }
